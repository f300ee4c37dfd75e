// What Back should bring back. It is kept in this tab's memory alone, so no photo or document number reaches the history.

import { h } from "./dom.js";
import { t } from "./words.js";

const EVERYONE = { name: "people", address: "#/people" };
const bySection = new Map();
let list = EVERYONE;

/** An object for a section to keep things in, until it is opened afresh from the bar. */
export function memoryOf(section) {
  if (!bySection.has(section)) bySection.set(section, {});
  return bySection.get(section);
}

export const forget = (section) => bySection.delete(section);
export const forgetAll = () => bySection.clear();

/** The router calls this for each page from which a person can be opened. */
export const rememberList = (name) => (list = { name, address: location.hash || `#/${name}` });
export const lastList = () => list;

/** To the list that the officer came from, with its filters and its page. */
export const backLink = () => h("a.back", { href: list.address }, `← ${t(`nav.${list.name}`)}`);
