// Whether each camera hurts the count: its faults, its figures and its days.

import { errorText, get, site } from "../api.js";
import { chart, dayLabel } from "../chart.js";
import { h } from "../dom.js";
import { badge, empty, heading } from "../parts.js";
import { fullMoment, has, moment, month, number, span, t, weekDay } from "../words.js";

const WORST_FIRST = ["problem", "advice", "fine"];
export const CLOCK_FAULTS = ["clock", "clocks disagree"];
const MOST_OUTAGES = 5;
const UNKNOWN = "–";

const percent = (share) => (share === null ? UNKNOWN : `${Math.round(100 * share)}%`);
const names = (list) => new Intl.ListFormat(document.documentElement.lang).format(list);

export async function camerasPage({ reload }) {
  const cameras = await get("/api/cameras/health");
  const top = heading(
    t("nav.cameras"),
    h("p.quiet", t("health.hint", { zone: site.timezone })),
    h("button", { id: "judge-again", onclick: reload }, t("health.again")),
  );
  if (!cameras.length) return [top, empty(t("health.empty"), t("health.emptyAdvice"))];
  const rank = (camera) => WORST_FIRST.indexOf(camera.level);
  const problems = cameras.filter((camera) => camera.level === "problem").length;
  return [
    top,
    h(problems ? "p.problem.health-summary" : "p.health-summary", t(problems ? "health.problems" : "health.noProblem", { n: problems })),
    h("ul.health", [...cameras].sort((one, other) => rank(one) - rank(other)).map(card)),
  ];
}

function card(camera) {
  const verdicts = camera.faults.map((fault) => badge(`level-${fault.level}`, t(`trouble.${fault.cause}`)));
  const isFine = camera.last_footage ? badge("level-fine", t("health.fine")) : badge("level-none", t("health.noFootageYet"));
  return h(
    `li.card.level-${camera.level}`,
    h("div.heading", h("h2.names", camera.name), camera.direction && h("span.quiet", t(`health.way.${camera.direction}`)), verdicts.length ? verdicts : isFine),
    camera.faults.map((fault) => h("p.fault", sentence(fault))),
    camera.last_footage && [figures(camera), details(camera)],
  );
}

/** Some faults have a second wording, for when they come with a time, a reason or something to compare with. */
function sentence(fault) {
  const values = {
    since: fault.since && moment(fault.since),
    fullSince: fault.since && fullMoment(fault.since),
    length: span(Math.abs(fault.seconds ?? 0)),
    others: names(fault.others),
    way: t(fault.seconds > 0 ? "health.way.ahead" : "health.way.behind"),
    reason: fault.reason_code ? errorText(fault.reason_code) : t(`health.flaw.${fault.reason}`),
    rotate: String(fault.rotate),
    faces: fault.found,
    usualFaces: Math.round(fault.usual),
    share: percent(fault.found),
    usualShare: percent(fault.usual),
  };
  const given = { since: fault.since, reason: fault.reason, others: fault.others.length, [fault.level]: true };
  const variant = Object.keys(given).find((name) => given[name] && has(`fault.${fault.cause}.${name}`));
  return t(variant ? `fault.${fault.cause}.${variant}` : `fault.${fault.cause}`, values);
}

function figures(camera) {
  const figure = (label, value, note) => h("div", h("dt", t(`health.${label}`)), h("dd", value, note && h("small", note)));
  const usual = camera.usual_faces !== null && t("health.usually", { n: Math.round(camera.usual_faces) });
  return h(
    "dl",
    figure("lastFootage", moment(camera.last_footage)),
    figure("missing", t("health.hours", { n: Math.round(10 * camera.hours_missing) / 10 })),
    figure("faces", number(camera.faces_in_last_day), usual),
    figure("share", percent(camera.share_seen)),
    figure("clock", clock(camera)),
    figure("dark", percent(camera.share_dark)),
  );
}

function clock({ clock_offset_seconds: offset, faults }) {
  if (offset === null) return UNKNOWN;
  if (!faults.some((fault) => CLOCK_FAULTS.includes(fault.cause))) return t("health.inStep");
  return t(offset > 0 ? "health.ahead" : "health.behind", { length: span(Math.abs(offset)) });
}

function details(camera) {
  const bars = camera.days.map((own, place) => ({ value: own.faces, name: weekDay(own.day), label: dayLabel(own.day, place, month) }));
  const outage = ({ start, end, cause }) => h("li", t(`health.outage.${cause}`, { start: moment(start), end: moment(end) }));
  const earlier = camera.outages.length - MOST_OUTAGES;
  return h(
    "details",
    h("summary", t("health.details")),
    h("h3", t("health.byDay")),
    chart(bars, t("health.byDay")),
    camera.outages.length > 0 && [
      h("h3", t("health.outages")),
      h("ul", earlier > 0 && h("li.quiet", t("health.earlier", { n: earlier })), camera.outages.slice(-MOST_OUTAGES).map(outage)),
    ],
    camera.neighbours.length > 0 && [h("h3", t("health.neighbours")), h("p.names", names(camera.neighbours))],
  );
}
