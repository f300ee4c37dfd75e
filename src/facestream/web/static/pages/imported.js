// What an enrolment did with each person, in words made from the server's codes.

import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { badge } from "../parts.js";
import { fullDay, t } from "../words.js";

const OUTCOMES = ["refused", "joined", "added", "unchanged"];
const TO_CHECK = ["duplicate", "namesake", "reason_replaced", "expiry_replaced", "card_replaced"];

function remarkText({ code, values, file }) {
  const shown = Object.entries(values).map(([name, value]) => [name, code.startsWith("expiry_") ? fullDay(value) : value]);
  const text = t(`import.remark.${code}`, Object.fromEntries(shown));
  return file ? t("import.about", { subject: file, text }) : text;
}

function placeText({ name, place }) {
  if (place.row) return t(place.worksheet ? "import.worksheetRow" : "import.row", { row: String(place.row), worksheet: place.worksheet });
  return place.path !== name && place.path;
}

/** Why a line was refused, as one sentence for each cause. */
export function refusalTexts(line) {
  const subject = [line.name, placeText(line)].filter(Boolean).join(" · ");
  const isImported = line.place.row || line.place.path;
  return line.refusals.map(remarkText).map((text) => (isImported ? t("import.about", { subject, text }) : text));
}

export const needsAttention = (line) => line.refusals.length > 0 || line.notes.some(({ code }) => TO_CHECK.includes(code));

export function totalsText({ lines }) {
  const photos = lines.reduce((sum, line) => sum + line.photos_added, 0);
  return t("entry.done", { n: lines.filter((line) => line.outcome === "added").length, photos });
}

const lineItem = (line) => h(
  "li",
  h("div.outcome", badge(line.outcome, t(`import.outcome.${line.outcome}`)), h("strong", line.name || t("import.noName")), h("span.quiet", placeText(line))),
  line.photos_added > 0 && h("small", t("import.photosAdded", { n: line.photos_added })),
  line.notes.map((note) => h(TO_CHECK.includes(note.code) ? "p.notice" : "small", remarkText(note))),
  line.refusals.map((cause) => h("p.problem", remarkText(cause))),
);

/** One line for each person. Those that need attention come first, since a list can have a thousand. */
export function showOutcomes(result) {
  const { lines, notes } = result;
  const count = (outcome) => lines.filter((line) => line.outcome === outcome).length;
  const tally = (outcome) => count(outcome) > 0 && badge(outcome, t("import.count", { outcome: t(`import.outcome.${outcome}`), n: count(outcome) }));
  ask({
    title: totalsText(result),
    body: [
      lines.length > 1 && h("div.outcome", OUTCOMES.map(tally)),
      h(
        "ul.outcomes",
        { tabindex: 0, "aria-label": t("import.lines") },
        notes.map((note) => h("li", h("p.notice", remarkText(note)))),
        lines.toSorted((one, other) => needsAttention(other) - needsAttention(one)).map(lineItem),
      ),
    ],
  });
}
