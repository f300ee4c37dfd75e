import { get, may, query } from "../api.js";
import { fill, h } from "../dom.js";
import { cameraFilter, crop, empty, filter, filteredLink, flagLines, followedState, hasDirections, heading, leaveEmptyPage, loading, markUntil, pageOf, pager, personId, personLink, rule, ruleFilter, state, table } from "../parts.js";
import { socket } from "../socket.js";
import { fullMoment, language, moment, number, t } from "../words.js";
import { checkList } from "./checks.js";

const PAGE = "#/people", LENGTH = 25, CAMERAS_NAMED = 3;
const LISTS = ["flagged", "unreviewed", "to_check", "confirmed", "dismissed", "staff", "poster", "exempt", "everyone"];

export async function peoplePage({ values, signal, reload }) {
  const show = LISTS.includes(values.show) ? values.show : LISTS[0];
  const canFilter = show !== "everyone";
  const selection = canFilter ? { show, day: values.day, camera: values.camera, rule: values.rule } : { show };
  const page = pageOf(values);
  const offset = (page - 1) * LENGTH;
  const [found, cameras] = await Promise.all([get("/api/people", { ...selection, offset, limit: LENGTH }), get("/api/cameras")]);
  if (leaveEmptyPage({ values, signal }, found.total, LENGTH)) return loading();

  // The rows hold still under the officer's finger; news is offered instead.
  const news = h("span", { role: "status" });
  socket.addEventListener("events", ({ detail }) => {
    const matters = detail.missed || detail.events.filter(({ person }) => person).some((event) => event.type !== "sighting" || event.flagged || (show === "to_check" && event.to_check.length) || show === "everyone");
    if (matters && !news.firstChild) fill(news, h("button.news", { onclick: reload }, t("people.changed")));
  }, { signal });

  const tab = (name) =>
    filteredLink(selection, (now) => PAGE + query({ ...now, show: name }), { id: `tab-${name}`, "aria-current": name === show && "true" }, t(`list.${name}`));
  const exported = (now) => `/api/people.csv${query({ ...now, language })}`;
  const isFiltered = selection.day || selection.camera || selection.rule;
  const unfiltered = h("a.button", { href: PAGE + query({ show }) }, t(isFiltered ? "filter.clear" : "people.first"));
  const day = h("input", { type: "date", name: "day", value: values.day, min: "1970-01-01", max: "8999-12-31" });
  return [
    heading(t("people.title"), h("p.quiet", `${rule()} ${t("people.window", { time: fullMoment(found.window_end) })}`)),
    h("nav.tabs", { "aria-label": t("people.lists") }, LISTS.map(tab)),
    h(
      "div.toolbar",
      canFilter && [filter(PAGE, selection, t("day"), day), cameraFilter(PAGE, selection, cameras), ruleFilter(PAGE, selection)],
      isFiltered && found.people.length > 0 && unfiltered,
      h("span.spacer"),
      news,
      may("officer") && found.people.length > 0 && filteredLink(selection, exported, { class: "button", download: true }, t("people.export")),
    ),
    found.people.length
      ? [show === "to_check" ? toCheck(found.people, reload) : list(found.people, offset), pager(PAGE, selection, page, LENGTH, found.people.length, found.total, found.more)]
      : isFiltered || page > 1
        ? empty(t("people.noMatch"), t("people.noMatchAdvice"), unfiltered)
        : empty(t(`people.none.${show}`), t(`people.noneAdvice.${show}`)),
  ];
}

const toCheck = (people, reload) => h("section.card.to-check", h("p.quiet", t("check.hint")), checkList(people, reload));

function list(people, offset) {
  const counts = [...(hasDirections() ? ["entries", "exits"] : ["crossings"]), "visits"];
  const headings = [
    ["#", "number wide"], [t("person")], ...counts.map((name) => [t(`people.${name}`), "number"]),
    [t("people.state")], [t("people.rule")], [t("lastSeen")], [t("people.cameras"), "wide"],
  ];
  return table(headings, people.map((own, place) => {
    const others = own.cameras.length - CAMERAS_NAMED;
    return h(
      "tr.opens",
      h("td.number.quiet.wide", number(offset + place + 1)),
      h("td", h("a.who", { href: personLink(own.person) }, crop(own.crop), personId(own.person))),
      counts.map((name, column) => h("td.number", h(column ? "span" : "strong.count", number(own[name])))),
      h("td", followedState(own, [state(own), own.mark && h("small.clipped", { title: own.mark.note }, markUntil(own.mark) || own.mark.note)])),
      h("td", flagLines(own.flags)),
      h("td.time", own.last_seen ? moment(own.last_seen) : "–"),
      h("td.names.wide", own.cameras.slice(0, CAMERAS_NAMED).join(", "), others > 0 && h("span.quiet", ` +${others}`)),
    );
  }));
}
