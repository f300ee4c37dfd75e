// What the person sees: one state at a time, in the tablet's language with the other one below.

const LANGUAGE_COOKIE = "facestream-kiosk-language";
const COOKIE_SECONDS = 400 * 86_400;

const SIGNS = {
  face: "M12 3a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M4 21a8 6 0 0 1 16 0",
  left: "M21 12H3M10 5l-7 7l7 7",
  right: "M3 12h18M14 5l7 7l-7 7",
  larger: "M9 3H3v6M15 3h6v6M9 21H3v-6M15 21h6v-6M3 3l6 6M21 3l-6 6M3 21l6-6M21 21l-6-6",
  smaller: "M9 3v6H3M15 3v6h6M9 21v-6H3M15 21v-6h6M3 3l6 6M21 3l-6 6M3 21l6-6M21 21l-6-6",
  clock: "M12 2a10 10 0 1 0 0 20a10 10 0 0 0 0-20M12 6v6l4 2",
  tick: "M3 13l6 6L21 5",
  cross: "M5 5l14 14M19 5L5 19",
  warning: "M12 3L2 21h20zM12 10v5M12 18v.01",
};

/** Each state's colour and sign. Its words are `kiosk.STATE`, and `kiosk.STATE.advice` if it has any. */
export const STATES = {
  starting: ["calm", "clock"],
  idle: ["calm", "face"],
  tooFar: ["calm", "larger"],
  tooNear: ["calm", "smaller"],
  offCentre: ["calm", "face"],
  twoFaces: ["calm", "face"],
  turned: ["calm", "face"],
  holdStill: ["asking", "face"],
  left: ["asking", "left"],
  right: ["asking", "right"],
  closer: ["asking", "larger"],
  checking: ["asking", "clock"],
  opened: ["good", "tick"],
  passed: ["calm", "face"],
  refused: ["bad", "cross"],
  stepAway: ["bad", "cross"],
  wait: ["warning", "clock"],
  noCamera: ["fault", "warning"],
  noPermission: ["fault", "warning"],
  notSecure: ["fault", "warning"],
  noConnection: ["fault", "warning"],
  outOfOrder: ["fault", "warning"],
};

const find = (selector) => document.querySelector(selector);
const words = JSON.parse(find("#words").textContent);
let language = document.documentElement.dataset.language;
let shown = { state: "starting", seconds: 0 };

export const video = find("video");

/** `seconds` is for the state "wait". */
export function show(state, seconds = 0) {
  // A screen reader would say it again each time.
  if (state === shown.state && seconds === shown.seconds) return;
  shown = { state, seconds };
  draw();
}

function draw() {
  const { state, seconds } = shown;
  const own = words[language];
  const other = words[own["language.otherCode"]];
  const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  const [tone, sign] = STATES[state];
  Object.assign(document.body.dataset, { state, tone });
  document.documentElement.lang = own["language.tag"];
  find("#sign path").setAttribute("d", SIGNS[sign]);
  find("h1").textContent = own[`kiosk.${state}`];
  find("#advice").textContent = own[`kiosk.${state}.advice`]?.replace("{time}", clock) ?? "";
  Object.assign(find("#translation"), { textContent: other[`kiosk.${state}`], lang: other["language.tag"] });
  Object.assign(find("#language"), { textContent: own["language.other"], lang: other["language.tag"] });
}

/** Draws a ring around the face that counts, or none. */
export function markFace(face, frame) {
  const overlay = find("#mirror svg");
  overlay.style.display = face ? "" : "none";
  if (!face) return;
  overlay.setAttribute("viewBox", `0 0 ${frame.width} ${frame.height}`);
  overlay.style.setProperty("--line", `${frame.width / 200}px`);
  const shape = { cx: face.x + face.width / 2, cy: face.y + face.height / 2, rx: face.width * 0.75, ry: face.height * 0.7 };
  for (const ring of overlay.children) {
    for (const [name, value] of Object.entries(shape)) ring.setAttribute(name, value);
  }
}

/** Fills the ring as the person follows the prompt, from 0 to 1. */
export function showProgress(share) {
  find("#progress").style.setProperty("--progress", Math.min(Math.max(share, 0), 1));
}

find("#language").addEventListener("click", () => {
  language = words[language]["language.otherCode"];
  document.cookie = `${LANGUAGE_COOKIE}=${language}; path=/kiosk; max-age=${COOKIE_SECONDS}; samesite=lax`;
  draw();
});

draw();
