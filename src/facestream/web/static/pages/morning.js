// The morning list: the flagged who crossed on one day.

import { get, may, query, site } from "../api.js";
import { fill, h } from "../dom.js";
import { badge, crop, empty, filter, filteredLink, flagLines, followedState, heading, leaveEmptyPage, loading, pageOf, pager, personId, personLink, rule, ruleFilter, state, table } from "../parts.js";
import { daysAfter, language, moment, shortDay, t, weekDay } from "../words.js";
import { CLOCK_FAULTS } from "./cameras.js";
import { checkList } from "./checks.js";

const PAGE = "#/morning", LENGTH = 25;
const TIMES = { entries: "entry_times", exits: "exit_times", crossings: "crossing_times" };

export async function morningPage({ values, signal, reload }) {
  const day = /^\d{4}-\d\d-\d\d$/.test(values.day) && Date.parse(values.day) ? values.day : daysAfter(site.today, -1);
  const selection = { day, rule: values.rule };
  const page = pageOf(values);
  const offset = (page - 1) * LENGTH;
  const checkPage = pageOf(values, "checks");
  const path = `/api/days/${day}/flagged`;
  // The day can still be changed where there is nothing to judge.
  const found = await get(path, { rule: values.rule, offset, to_check_offset: (checkPage - 1) * LENGTH, limit: LENGTH }).catch((failure) => {
    if (!["no_footage", "no_store"].includes(failure.code)) throw failure;
    return { failure };
  });

  const step = (name, days) =>
    filteredLink(selection, (now) => PAGE + query({ ...now, day: daysAfter(now.day || day, days) }), { id: name, class: "button" }, t(`morning.${name}`));
  const exported = (now) => `/api/days/${now.day || day}/flagged.csv${query({ rule: now.rule, language })}`;
  const top = [
    heading(t("morning.title", { day: weekDay(day) }), h("p.quiet", rule())),
    found.outages && [outages(found), wrongClocks()],
    found.expired_until && h("p.quiet.outages", t("morning.expired", { time: moment(found.expired_until) })),
    h(
      "div.toolbar",
      filter(PAGE, selection, t("day"), h("input", { type: "date", name: "day", value: day, min: "1970-01-01", max: "8999-12-31" })),
      step("dayBefore", -1),
      day < site.today && step("dayAfter", 1),
      ruleFilter(PAGE, selection),
      h("span.spacer"),
      found.total > 0 && h("strong.summary", t("morning.totals", { n: found.total, new: found.total_new })),
      found.total_to_check > 0 && h("button.plain", { onclick: () => document.querySelector(".to-check").scrollIntoView() }, t("check.count", { n: found.total_to_check })),
      may("officer") && found.total > 0 && filteredLink(selection, exported, { class: "button", download: true }, t("people.export")),
    ),
  ];
  if (found.failure) return [top, empty(t("morning.noFootage"), t("morning.noFootageAdvice"), h("a.button", { href: "#/totals" }, t("morning.daysWithFootage")))];
  const view = { values, signal };
  if (leaveEmptyPage(view, found.total, LENGTH) || leaveEmptyPage(view, found.total_to_check, LENGTH, "checks")) return loading();
  const pages = { ...selection, page: values.page, checks: values.checks };
  const flagged = found.people.length
    ? [list(found), pager(PAGE, pages, page, LENGTH, found.people.length, found.total, offset + LENGTH < found.total)]
    : empty(t("morning.none"), t("morning.noneAdvice"));
  return [top, flagged, found.total_to_check > 0 && toCheck(found, pages, checkPage, reload)];
}

function toCheck({ to_check: people, total_to_check: total }, pages, page, reload) {
  return h(
    "section.card.to-check",
    h("div.heading", h("h2", t("check.title")), h("p.quiet", t("check.hint"))),
    checkList(people, reload),
    (total > LENGTH || page > 1) && pager(PAGE, pages, page, LENGTH, people.length, total, page * LENGTH < total, "checks"),
  );
}

function outages({ day, outages, frames_lost }) {
  if (!outages.length && !frames_lost) return h("p.quiet.outages", t("morning.noOutage"));
  const time = (iso) => (iso.slice(0, 10) > day ? "24:00" : iso.slice(11, 16));
  const line = (outage) => h("li", h("strong", outage.camera), ` ${time(outage.start)}–${time(outage.end)} · ${t(`morning.cause.${outage.cause}`)}`);
  return h(
    "section.notice.outages",
    h("div", h("h2", t("morning.outages")), h("ul", outages.map(line), frames_lost > 0 && h("li", t("morning.framesLost", { n: frames_lost })))),
    h("a", { href: "#/cameras" }, t("nav.cameras")),
  );
}

/** Judging the cameras takes longer than the list, so this fills itself in. */
function wrongClocks() {
  const place = h("div", { role: "status" });
  const isWrong = (fault) => fault.level === "problem" && CLOCK_FAULTS.includes(fault.cause);
  get("/api/cameras/health").then((cameras) => {
    const names = cameras.filter((camera) => camera.faults.some(isWrong)).map(({ name }) => name);
    const toCameras = h("a", { href: "#/cameras" }, t("nav.cameras"));
    if (names.length) fill(place, h("p.notice.outages", h("strong", t("morning.wrongClocks", { names: names.join(", ") })), toCameras));
  }, (failure) => fill(place, h("p.problem", failure.message)));
  return place;
}

function list({ day, people }) {
  const headings = [[t("person")], [t("people.state")], [t("people.rule")], [t("people.crossings")]];
  const hasDocuments = people.some((own) => own.documents.length);
  return table([...headings, ...(hasDocuments ? [[t("morning.document")]] : [])], people.map((own) => h(
    "tr.opens.morning",
    h("td", h("a.who", { href: personLink(own.person) }, crop(own.crop), personId(own.person))),
    h("td", own.new && badge("flagged", t("morning.new")), " ", followedState(own, own.mark ? state(own) : !own.new && badge("earlier", t("morning.earlier"))), own.note && h("small.note", own.note)),
    h("td", flagLines(own.flags)),
    h("td", own.counted.map((kind) => times(kind, own[TIMES[kind]], day))),
    hasDocuments && h("td.names", own.documents.map((number) => h("div", h("code.id", number)))),
  )));
}

/** That day's stand out, and the earlier ones follow, the latest first. */
function times(kind, all, day) {
  const days = [...new Set(all.map((iso) => iso.slice(0, 10)))].reverse();
  const ofDay = (own) => `${shortDay(own)} ${all.filter((iso) => iso.startsWith(own)).map((iso) => iso.slice(11, 16)).join(", ")}`;
  return h("div.times", h("strong.time", t(kind, { n: all.length })), h("div", days.map((own) => h(own === day ? "strong" : "span.quiet", ofDay(own)))));
}
