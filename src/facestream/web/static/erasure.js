// Taking erased people off an open page. An erasure's event names one id, but the page may show their faces under
// another that was merged or split since, or on a watchlist. So the server is also asked for each face again.

import { fill, h, paced } from "./dom.js";
import { personLink } from "./parts.js";
import { socket } from "./socket.js";
import { t } from "./words.js";

const FACES = "img.crop[src^='/api/']";
// Each of these tells of one person or one listing, and goes whole with them.
const ROWS = "tr, li.match, li.check, li.alert, .arrivals > li, .gate-record";
const CHECKING_EVERY = 300;
const erasures = new EventTarget();

/** For a page about one person: calls `react` when they are erased, or some of the faces that it shows as theirs. */
export function onErased(person, react, signal) {
  for (const name of [`person ${person}`, "faces"]) erasures.addEventListener(name, react, { signal });
}

function blankRow(row) {
  // It keeps its height, so that no other row's button slides under the officer's finger.
  row.style.height = `${row.offsetHeight}px`;
  fill(row, row.cells ? h("td.gone", { colspan: row.cells.length }, t("gone")) : h("p.gone", t("gone")));
}

const blankFace = (image) => image.replaceWith(h("div.crop.gone", t("gone")));
const isGone = (address) => fetch(address).then(({ status }) => status === 404, () => false);

async function checkFaces() {
  // One that waits to be scrolled to is checked if it fails to load.
  const shown = [...document.querySelectorAll(FACES)].filter((image) => image.naturalWidth || image.loading !== "lazy");
  const answers = await Promise.all(shown.map((image) => isGone(image.src)));
  const gone = shown.filter((image, place) => answers[place] && image.isConnected);
  const alone = gone.filter((image) => !image.closest(ROWS));
  new Set(gone.map((image) => image.closest(ROWS)).filter(Boolean)).forEach(blankRow);
  alone.forEach(blankFace);
  if (alone.length) erasures.dispatchEvent(new Event("faces"));
}

function takeOff({ person }) {
  // The audit log outlasts an erasure, and its rows have no face.
  const rows = document.querySelectorAll(`:is(${ROWS}):has(a[href="${personLink(person)}"]):has(.crop)`);
  rows.forEach(blankRow);
  erasures.dispatchEvent(new Event(`person ${person}`));
}

const checkSoon = paced(checkFaces, CHECKING_EVERY);
socket.addEventListener("events", ({ detail }) => {
  const erased = detail.events.filter(({ type }) => type === "erased");
  erased.forEach(takeOff);
  if (erased.length || detail.missed) checkSoon();
});

// The erasure can come between a page and its pictures. A picture that is lost for good makes the page load only once more.
const failed = new Set();
addEventListener("error", async ({ target: image }) => {
  if (!image.matches?.(FACES) || !(await isGone(image.src)) || !image.isConnected) return;
  const isNews = !image.closest(ROWS) && !failed.has(image.src);
  failed.add(image.src);
  blankFace(image);
  if (isNews) erasures.dispatchEvent(new Event("faces"));
}, { capture: true });
