// Crossings and their visits, for the person's page and the printed record.

import { site } from "../api.js";
import { h } from "../dom.js";
import { badge, confidenceText, crop, ruleName, ruleText } from "../parts.js";
import { clock, fullDay, fullMoment, offset, score, t } from "../words.js";

const secondOf = (iso) => `${fullDay(iso)} ${clock(iso)}`;
/** An hour comes twice where the clocks go back, so paper gives the offset too. */
const zoneOf = (iso) => `UTC${iso.match(/[+-][\d:]+$/)?.[0] ?? ""}`;

/** Why the visit is this person's. */
function basisText({ reason, score: found, threshold, by, at }) {
  const scored = found !== null && t("link.match", { score: score(found), threshold: score(threshold) });
  if (reason === "new") return t("link.new");
  if (reason !== "merged" && reason !== "split") return scored || t("basis.continued");
  const placed = by ? t(`basis.${reason}By`, { by, time: fullMoment(at) }) : t(`basis.${reason}`);
  return scored ? `${placed} · ${scored}` : placed;
}

export function sources(visits) {
  const line = (visit) => h("li", `${secondOf(visit.start)} · ${t("visit.source", { file: visit.file, offset: offset(visit.offset) })}`);
  const filmed = visits.filter((visit) => visit.file);
  return filmed.length > 0 && h("details.sources", h("summary", t("visit.sources")), h("ul", filmed.map(line)));
}

function holdText(visit, isHeld) {
  if (visit.held) return h("span.in-hold", t("visit.held"));
  return isHeld && (visit.in_hold ? h("span.in-hold", t("hold.covers")) : h("span.failed", t("hold.waiting")));
}

export function visitFigure(visit, isHeld, loading) {
  return h(
    "figure.visit",
    { class: [visit.least_certain && "doubt", !visit.in_window && "outside"].filter(Boolean).join(" ") },
    crop(visit.crop, t("visit.alt", { time: secondOf(visit.start) }), loading),
    visit.least_certain && badge("doubt", t("visit.leastCertain")),
    h(
      "figcaption",
      h("time", { datetime: visit.start }, h("strong", clock(visit.start))),
      h("span.clipped", { title: visit.cameras.join(", ") }, visit.cameras.join(", ")),
      h("span.link", basisText(visit.basis)),
      holdText(visit, isHeld),
      visit.since_confirmed && h("span.unchecked", t("hold.since")),
      !visit.in_window && !visit.held && h("span.quiet", t("visit.outside")),
    ),
  );
}

export const wayLabel = (direction) => h("span.way", { class: direction }, t(`crossing.${direction ?? "any"}`));

/** Every crossing, with `tile` of each of its visits. */
export function crossingList(record, tile, { withZone = false } = {}) {
  const visits = new Map(record.visits.map((visit) => [visit.id, visit]));
  const flags = shownFlags(record);
  const item = (crossing) => h(
    "li.crossing",
    h(
      "h3",
      wayLabel(crossing.direction),
      h("time", { datetime: crossing.start }, withZone ? `${secondOf(crossing.start)} ${zoneOf(crossing.start)}` : fullMoment(crossing.start)),
      flags.filter((flag) => flag.at === crossing.start).map((flag) => h("span.met-here", { class: record.flagged && "failed" }, t("met.here", { rule: ruleName(flag.rule) }))),
    ),
    h("ul.visits", crossing.visits.map((id) => h("li", tile(visits.get(id))))),
  );
  return h("ol.crossings", record.crossings.map(item));
}

/** The rules that they meet now or, failing that, met in an earlier window. */
const shownFlags = (record) => (record.flags.length ? record.flags : record.rules_met);

export function rulesMet(record) {
  const line = (flag) => {
    const known = site.rules.find(({ name }) => name === flag.rule);
    const rule = known ? ruleText(known) : flag.rule;
    const instruction = known?.instruction;
    const met = t(record.flags.length ? "met.on" : "met.earlier", { rule, time: secondOf(flag.at) });
    return h("li", h("strong", met), record.flagged && instruction && ` ${instruction}`, h("span.confidence", confidenceText(flag)));
  };
  return shownFlags(record).length > 0 && h("ul.rules-met", { class: record.flagged && "failed" }, shownFlags(record).map(line));
}

/** Such as "3 entries and 2 exits". Crossings with no direction are counted too. */
export function counted({ crossings, entries, exits }) {
  if (!entries && !exits) return t("crossings", { n: crossings });
  const values = { entries: t("entries", { n: entries }), exits: t("exits", { n: exits }), crossings: t("crossings", { n: crossings }) };
  return t(entries + exits === crossings ? "count.bothWays" : "count.mixed", values);
}

/** All that is retained or held, with its dates. */
export function onRecord(totals) {
  const [first, last] = [totals.first_seen, totals.last_seen].map(fullDay);
  return t(first === last ? "count.on" : "count.between", { count: counted(totals), first, last });
}

export function headline(record) {
  if (!record.crossings_in_window) return onRecord(record.totals);
  const count = counted({ crossings: record.crossings_in_window, entries: record.entries_in_window, exits: record.exits_in_window });
  return t("count.inDays", { count, days: site.window_days });
}
