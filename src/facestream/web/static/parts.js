// Pieces that pages share.

import { query, site } from "./api.js";
import { fill, h } from "./dom.js";
import { chance, fullDay, has, moment, t } from "./words.js";

const TYPING_PAUSE = 900, ALMOST_CERTAIN = 0.99;
const TEXT_FILTERS = "input[type=search][id^=filter-]";

export const personLink = (person) => `#/people/${encodeURIComponent(person)}`;
export const personId = (person) => h("code.id", person);

export const crop = (sighting, alt = "", loading = "lazy") =>
  h("img.crop", { src: `/api/crops/${sighting}`, alt, width: 144, height: 144, loading });

export const entryPhoto = (entry, photo) => h("img.crop", { src: `/api/entries/${entry.id}/photos/${photo}`, alt: "", width: 144, height: 144 });
export const picture = (image, caption) => h("figure", image, h("figcaption", caption));

export const badge = (kind, text = t(`state.${kind}`)) => h(`span.badge.${kind}`, text);

/** For anything with `flagged`, and a `mark` that is a record or only its kind. */
export function state({ flagged, mark, to_check }) {
  if (mark) return badge(mark.kind ?? mark);
  return flagged ? badge("flagged") : to_check?.length > 0 && badge("doubt", t("check.title"));
}

/** A list's rows hold still, but what is in this follows a colleague's mark. */
export const followedState = (own, content = state(own)) => h("span", { "data-state-of": own.person, "data-mark": own.mark?.kind ?? "" }, content);

export function showState(event) {
  for (const place of document.querySelectorAll(`[data-state-of="${event.person}"]`)) {
    if (place.dataset.mark !== (event.mark ?? "")) fill(place, state(event)).dataset.mark = event.mark ?? "";
  }
}

/** How far an officer can rely on a flag, or on a rule to check, which has `sightings`. */
export function confidenceText({ confidence, sightings }) {
  if (confidence === null) return t("confidence.unknown");
  if (confidence === 1) return t("confidence.vouched");
  return t(confidence >= ALMOST_CERTAIN && !sightings ? "confidence.high" : "confidence.low", { chance: chance(confidence) });
}

export function markUntil(mark) {
  return mark?.until && t(`mark.until.${mark.kind}`, { day: fullDay(mark.until) });
}

export const heading = (title, ...beside) => h("div.heading", h("h1", title), ...beside);
export const empty = (title, advice, ...actions) => h("div.empty", h("h2", title), h("p", advice), actions);
export const loading = () => h("p.loading", { role: "status" }, t("loading"));

/** The two rules that a site has until it writes its own have names in each language. */
export const ruleName = (name) => (has(`rule.named.${name}`) ? t(`rule.named.${name}`) : name);
export const ruleNames = (names) => names.map(ruleName).join(", ");

export const ruleText = ({ name, counts, at_least, days }) =>
  t(days === 1 ? "rule.inOneDay" : "rule.inDays", { name: ruleName(name), count: t(counts, { n: at_least }), days: days ?? site.window_days });

/** The site's rules, in a sentence. */
export const rule = () => t("rule.all", { rules: site.rules.map(ruleText).join(t("rule.between")) });

export const hasDirections = () => Object.keys(site.directions).length > 0;

/** For anything with `crossings`, `entries` and `exits`. */
export const crossingCount = (own) => (hasDirections() ? t("inAndOut", own) : t("crossings", { n: own.crossings }));
export const flagLines = (flags) =>
  flags.map((flag) => h("div.met", h("strong", ruleName(flag.rule)), " ", h("span.quiet.time", moment(flag.at)), h("small", confidenceText(flag))));

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));

export function select(name, options, chosen, attributes = {}) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", { name, ...attributes }, options.map(option));
}

/** The filters as their controls have them, which can be newer than what the page was drawn with. */
function filtersNow() {
  const controls = [...document.querySelectorAll("[id^=filter-]")].filter((control) => control.checkValidity());
  return Object.fromEntries(controls.map((control) => [control.name, control.value]));
}

/** A control whose value is a parameter of the page's address. */
export function filter(page, values, label, control) {
  control.id = `filter-${control.name}`;
  const apply = () => {
    if (!control.isConnected || !control.checkValidity()) return;
    for (const box of document.querySelectorAll(TEXT_FILTERS)) box.isUnsent = false;
    location.hash = page + query({ ...values, ...filtersNow() });
  };
  control.addEventListener("change", () => document.querySelectorAll("a.filtered").forEach((link) => link.follow(filtersNow())));
  if (control.matches(TEXT_FILTERS)) applyWhenTyped(control, apply);
  else applyWhenChanged(control, apply);
  return field(label, control);
}

/** A link that takes a filter along from the moment that it is set. `address` makes its address of the filters. */
export function filteredLink(values, address, attributes, text) {
  const link = h("a.filtered", { ...attributes, href: address(values) }, text);
  link.follow = (filters) => link.setAttribute("href", address({ ...values, ...filters }));
  return link;
}

// The browser's own "change" does not come for text that `keepTyping` has put in.
function applyWhenTyped(box, apply) {
  box.addEventListener("input", () => (box.isUnsent = true));
  box.addEventListener("keydown", ({ key, isComposing }) => key === "Enter" && !isComposing && apply());
  box.addEventListener("blur", () => box.isUnsent && setTimeout(apply));
}

/** Carries the caret, and what was typed while the page was loading, from a filter's box to the one that replaces it. */
export function keepTyping(old, box) {
  if (!old.matches(TEXT_FILTERS)) return;
  if (old.isUnsent) Object.assign(box, { value: old.value, isUnsent: true });
  box.setSelectionRange(old.selectionStart, old.selectionEnd);
}

function applyWhenChanged(control, apply) {
  // A date changes with each digit that is typed.
  let timer;
  let isTyping = false;
  const later = () => {
    clearTimeout(timer);
    // Put off, a choice would be lost if a page that is loading took the control's place meanwhile.
    if (isTyping) timer = setTimeout(apply, TYPING_PAUSE);
    else apply();
  };
  control.addEventListener("pointerdown", () => (isTyping = false));
  control.addEventListener("keydown", ({ key }) => {
    isTyping = control.type === "date" && key !== "Enter";
    if (timer) later();
  });
  control.addEventListener("change", later);
}

export function cameraFilter(page, values, cameras) {
  const names = [...new Set([...cameras.map(({ name }) => name), ...(values.camera ? [values.camera] : [])])];
  const options = [["", t("filter.allCameras")], ...names.map((name) => [name, name])];
  return filter(page, values, t("camera"), select("camera", options, values.camera ?? ""));
}

export function ruleFilter(page, values) {
  const options = [["", t("filter.allRules")], ...site.rules.map(({ name }) => [name, ruleName(name)])];
  return (site.rules.length > 1 || values.rule) && filter(page, values, t("people.rule"), select("rule", options, values.rule ?? ""));
}

export function table(headings, rows) {
  const head = h("tr", headings.map(([text, kind]) => h("th", { scope: "col", class: kind }, text)));
  // On a phone the rows are stacked, and each cell shows its own heading.
  headings.forEach(([text], column) => {
    if (column && typeof text === "string") for (const row of rows) row.cells[column].dataset.label = text;
  });
  return h("div.card.scrolls", h("table", h("thead", head), h("tbody", rows)));
}

export const pageOf = (values, key = "page") => Math.max(parseInt(values[key]) || 1, 1);

/** If the address names a page past a list's end, as it does once that page is dealt with, goes to the last one and returns true. */
export function leaveEmptyPage({ values, signal }, total, length, key = "page") {
  const last = Math.max(Math.ceil(total / length), 1);
  if (signal.aborted || total === null || pageOf(values, key) <= last) return false;
  location.replace(location.hash.split("?")[0] + query({ ...values, [key]: last }));
  return true;
}

/** `key` is the parameter of the address that holds the page, where a page has two lists. */
export function pager(address, values, page, length, shown, total, more, key = "page") {
  const range = { first: (page - 1) * length + 1, last: (page - 1) * length + shown, total };
  const step = (name, to, isOpen) => isOpen && h("a.button", { id: key === "page" ? name : `${name}-${key}`, href: address + query({ ...values, [key]: to }) }, t(name));
  return h(
    "nav.toolbar.pager",
    { "aria-label": t("pages") },
    h("span.quiet", t(total === null ? "range" : "rangeOf", range)),
    h("span.spacer"),
    step("previous", page - 1, page > 1),
    step("next", page + 1, more),
  );
}

let toastTimer;

/** It stays while it offers something to do. */
export function toast(text, ...actions) {
  const box = document.getElementById("toast");
  const close = () => fill(box);
  clearTimeout(toastTimer);
  fill(box, h("div", { onclick: close }, h("span", text), actions, h("button.plain", { "aria-label": t("close") }, "×")));
  toastTimer = setTimeout(close, actions.length ? 20_000 : 6000);
}
