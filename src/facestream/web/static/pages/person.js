import { get, may, personPath, site } from "../api.js";
import { chart, dayLabel } from "../chart.js";
import { fill, h } from "../dom.js";
import { loading, markUntil, personId, personLink, state } from "../parts.js";
import { revisionList } from "../revisions.js";
import { socket } from "../socket.js";
import { fullMoment, month, score, t, weekDay } from "../words.js";
import * as correct from "./corrections.js";
import { enrolPerson } from "./enrolment.js";
import { matchCard } from "./matches.js";
import { sources, visitFigure } from "./visit.js";

export async function personPage({ parts: [id], signal, reload }) {
  const news = h("div", { role: "status" });
  const record = await get(personPath(id));

  // What the officer is judging must not change before their eyes, unless it has been erased.
  socket.addEventListener("events", ({ detail }) => {
    const own = detail.events.filter((event) => event.person === record.person);
    if (own.some((event) => event.type === "erased") && !document.querySelector("dialog")) reload();
    else if ((detail.missed || own.some((event) => differs(event, record))) && !news.firstChild) {
      fill(news, h("p.notice", t("person.changed"), h("button", { onclick: reload }, t("refresh"))));
    }
  }, { signal });

  return [
    h("a.back", { href: "#/people" }, `← ${t("people.back")}`),
    h(
      "div.heading",
      h("h1", t("person.visitsIn", { n: record.visits_in_window, days: site.window_days })),
      h("span.identity", personId(record.person), state(record)),
      h("span.spacer"),
      may("officer") && actions(record, reload),
    ),
    news,
    record.mark && markCard(record, reload),
    gallery(record, reload),
    h(
      "div.columns",
      h("section.card", h("h2", t("person.byDay")), daysChart(record)),
      may("officer") && duplicates(record, reload),
      record.corrections.length > 0 && history(record, reload),
      record.mark_history.length > (record.mark ? 1 : 0) && h("section.card", h("h2", t("revision.marks")), revisionList(record.mark_history)),
    ),
  ];
}

export function daysChart({ days }) {
  const bars = days.map(({ day, visits }, place) => ({ value: visits, name: weekDay(day), label: dayLabel(day, place, month) }));
  return chart(bars, t("person.byDay"));
}

function differs(event, record) {
  const hasOtherMark = event.type === "corrected" && event.mark !== (record.mark?.kind ?? null);
  return hasOtherMark || event.visits !== record.visits_in_window;
}

function actions(record, reload) {
  const button = (name, kind, act) => h("button", { id: name, class: kind, onclick: () => act(record, reload) }, t(`act.${name}`));
  const isConfirmed = record.mark?.kind === "confirmed";
  const canBeFlagged = record.meets_rule && record.mark?.kind !== "exempt";
  return h(
    "div.buttons",
    canBeFlagged && !isConfirmed && button("confirm", !record.mark && "primary", correct.confirm),
    isConfirmed && button("hold", null, correct.confirm),
    canBeFlagged && !correct.isHeld(record) && record.mark?.kind !== "dismissed" && button("dismiss", null, correct.dismiss),
    !correct.isHeld(record) && button("exempt", null, correct.exempt),
    button("enrol", null, enrolPerson),
    h("a.button", { href: `${personLink(record.person)}/record` }, t("act.print")),
    button("erase", "risky", correct.erase),
  );
}

export function markText(mark) {
  const until = markUntil(mark);
  return [
    h("p", h("strong", t(`mark.by.${mark.kind}`, { by: mark.by, time: fullMoment(mark.at) })), until && ` ${until}`),
    mark.note && h("p.note", mark.note),
  ];
}

function markCard(record, reload) {
  const clear = h("button", { onclick: () => correct.clearMark(record, reload) }, t(correct.isHeld(record) ? "act.release" : "act.clear"));
  return h("section.card.mark", h("div", markText(record.mark)), may("officer") && record.mark.kind !== "exempt" && clear);
}

function gallery(record, reload) {
  const retained = record.visits.filter((visit) => !visit.held);
  const canSplit = may("officer") && retained.length > 1;
  const chosen = new Set();
  const split = h("button", { disabled: true, onclick: () => correct.split(record, [...chosen], reload) }, t("act.split"));

  function toggle(visit, isChosen) {
    isChosen ? chosen.add(visit) : chosen.delete(visit);
    split.disabled = !chosen.size;
    split.classList.toggle("primary", chosen.size > 0);
    fill(split, chosen.size ? t("act.splitSome", { n: chosen.size }) : t("act.split"));
  }

  const tile = (visit) => {
    if (!canSplit || visit.held) return h("li", visitFigure(visit));
    return h("li", h("label", h("input", { type: "checkbox", onchange: ({ target }) => toggle(visit, target.checked) }), visitFigure(visit)));
  };
  const hint = record.visits.length > 1 && t(canSplit ? "person.checkAndSplit" : "person.check");
  return h(
    "section.card",
    h("div.heading.sticky", h("h2", t("person.everyVisit")), h("p.quiet", hint), canSplit && split),
    h("ul.visits", record.visits.map(tile)),
    sources(record.visits),
  );
}

function duplicates(record, reload) {
  const body = h("div", loading());
  const merge = (match, threshold) => h("button", { onclick: () => correct.merge(record, match, threshold, reload) }, t("act.merge"));
  get(`${personPath(record.person)}/duplicates`).then(
    ({ matches, threshold }) => fill(
      body,
      h("p.quiet", t(matches.length ? "duplicates.hint" : "duplicates.none", { threshold: score(threshold) })),
      h("ul.matches", matches.map((match) => matchCard(match, merge(match, threshold)))),
    ),
    (failure) => fill(body, h("p.problem", failure.message)),
  );
  const byId = h("button.plain", { onclick: () => correct.mergeById(record, reload) }, t("act.mergeById"));
  return h("section.card", h("div.heading", h("h2", t("duplicates.title")), h("span.spacer"), byId), body);
}

function history(record, reload) {
  const last = record.corrections.findLast((done) => !done.undone);
  const line = (done) => {
    const isOwn = done.person === record.person;
    const other = isOwn ? done.other : done.person;
    const exists = (done.kind === "split") !== done.undone || !isOwn;
    const named = exists ? h("a", { href: personLink(other) }, personId(other)) : personId(other);
    return h(
      "li",
      h(
        "span",
        h("span", t(`history.${done.kind}${isOwn ? "" : "Other"}`, { n: done.visits }), " ", other ? named : t("history.gone")),
        h("small", `${done.by} · ${fullMoment(done.at)}`, done.undone && ` · ${t("history.undone")}`),
      ),
      done === last && other !== "" && may("officer") && h("button", { onclick: ({ target }) => correct.undo(done, reload, target) }, t("act.undo")),
    );
  };
  return h("section.card", h("h2", t("history.title")), h("ul.rows.history", record.corrections.toReversed().map(line)));
}
