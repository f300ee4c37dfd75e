import { h } from "../dom.js";
import { badge } from "../parts.js";
import { fullMoment, t } from "../words.js";

/** A person's notes, the newest first. */
export function noteList(notes) {
  const line = ({ by, at, text, outcome }) =>
    h("li", h("small", `${by} · ${fullMoment(at)}`, outcome && badge("outcome", t(`outcome.${outcome}`))), text && h("p.note", text));
  return notes.length > 0 && h("ul.notes", { "aria-label": t("note.all") }, notes.toReversed().map(line));
}
