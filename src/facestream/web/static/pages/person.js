import { get, may, personPath } from "../api.js";
import { chart, dayLabel } from "../chart.js";
import { fill, h, paced } from "../dom.js";
import { onErased } from "../erasure.js";
import { backLink } from "../memory.js";
import { markUntil, personId, personLink, state } from "../parts.js";
import { revisionList } from "../revisions.js";
import { socket } from "../socket.js";
import { fullMoment, month, t, weekDay } from "../words.js";
import { caseFileButton } from "./cases.js";
import { changesBetween } from "./changes.js";
import { checkCard } from "./checks.js";
import * as correct from "./corrections.js";
import { enrolPerson } from "./enrolment.js";
import { gateCard } from "./gate-card.js";
import { nearMisses } from "./near-misses.js";
import { noteList } from "./notes.js";
import { lastStanding, undoButton } from "./undoing.js";
import { crossingList, headline, onRecord, rulesMet, sources, visitFigure } from "./visit.js";

const LOOKING_AGAIN_EVERY = 1000;

export async function personPage({ parts: [id], signal, reload }) {
  const record = await get(personPath(id));
  const news = colleaguesWork(record, signal, reload);
  onErased(record.person, reload, signal);
  return [
    backLink(),
    h(
      "div.heading",
      h("h1", headline(record)),
      h("span.identity", personId(record.person), state(record)),
      h("span.spacer"),
      may("officer") && actions(record, reload),
    ),
    beyondWindow(record),
    rulesMet(record),
    news,
    (record.mark || record.notes.length > 0) && caseCard(record, reload),
    checkCard(record, reload),
    gallery(record, reload),
    may("officer") && nearMisses(record, reload),
    h(
      "div.columns",
      gateCard(record, reload),
      record.crossings_in_window > 0 && h("section.card", h("h2", t("crossing.byDay")), daysChart(record)),
      record.corrections.length > 0 && history(record, reload),
      record.reconciled.length > 0 && reconciled(record),
      record.mark_history.length > (record.mark ? 1 : 0) && h("section.card", h("h2", t("revision.marks")), revisionList(record.mark_history)),
    ),
  ];
}

/** What the heading leaves out, where it counts only the window. */
export function beyondWindow({ totals, crossings_in_window: inside }) {
  return inside > 0 && totals.crossings > inside && h("p.beyond", t("count.inAll", { count: onRecord(totals) }));
}

function daysChart({ days }) {
  const bars = days.map(({ day, crossings }, place) => ({ value: crossings, name: weekDay(day), label: dayLabel(day, place, month) }));
  return chart(bars, t("crossing.byDay"));
}

/** What the officer is judging must not change before their eyes, so news is shown apart until they take it in. */
function colleaguesWork(record, signal, reload) {
  const place = h("div.news-of-person", { role: "status" });
  const tell = (...news) => fill(place, h("div.notice", h("div.changes", h("strong", t("person.changed")), news), h("button", { onclick: reload }, t("refresh"))));
  const lookAgain = paced(async () => {
    if (signal.aborted) return;
    await get(personPath(record.person)).then(
      (fresh) => (fresh.version === record.version ? fill(place) : tell(changesBetween(record, fresh))),
      (failure) => failure.status === 404 && tell(h("p", failure.mergedInto ? t("failed.mergedAdvice", { person: failure.mergedInto }) : failure.message)),
    );
  }, LOOKING_AGAIN_EVERY);

  // Each look is logged, so a visit that only goes on is not worth one.
  let visits = record.visits_in_window;
  socket.addEventListener("events", ({ detail }) => {
    const own = detail.events.filter((event) => event.person === record.person && "visits" in event);
    if (detail.missed || own.some((event) => event.type === "corrected" || event.visits !== visits)) lookAgain();
    visits = own.at(-1)?.visits ?? visits;
  }, { signal });
  return place;
}

function actions(record, reload) {
  const button = (id, word, kind, act) => h("button", { id, class: kind, onclick: () => act(record, reload) }, t(word));
  const isConfirmed = correct.isConfirmed(record);
  const canConfirm = !isConfirmed || record.visits.some((visit) => visit.since_confirmed);
  const canBeFlagged = (record.meets_rule || record.to_check.length > 0) && record.mark?.kind !== "exempt";
  return h(
    "div.buttons",
    canConfirm && button("confirm", correct.confirmWord(record), record.flagged && "primary", correct.confirm),
    isConfirmed && button("hold", correct.holdWord(record), null, correct.hold),
    canBeFlagged && !correct.isHeld(record) && record.mark?.kind !== "dismissed" && button("dismiss", "act.dismiss", null, correct.dismiss),
    button("add-note", "note.add", null, correct.addNote),
    !correct.isHeld(record) && button("exempt", "act.exempt", null, correct.exempt),
    button("enrol", "act.enrol", null, enrolPerson),
    h("a.button", { href: `${personLink(record.person)}/record` }, t("act.print")),
    caseFileButton(record),
    button("erase", "act.erase", "risky", correct.erase),
  );
}

export function markText(record) {
  const { mark, visits } = record;
  const until = markUntil(mark);
  const said = t(mark.kind === "confirmed" ? "confirm.by" : `mark.by.${mark.kind}`, { by: mark.by, time: fullMoment(mark.at) });
  const covered = visits.filter((visit) => visit.in_hold).length;
  const since = visits.filter((visit) => visit.since_confirmed).length;
  return [
    h("p", h("strong", said), until && ` ${until}`),
    mark.kind === "exempt" && h("p.note", mark.note),
    mark.kind === "confirmed" && h("p.quiet", until ? t("hold.summary", { covered, n: visits.length }) : t("hold.none")),
    since > 0 && h("p.unchecked", t("hold.sinceSome", { n: since })),
  ];
}

function caseCard(record, reload) {
  const { mark } = record;
  const clear = h("button", { onclick: () => correct.clearMark(record, reload) }, t(correct.isHeld(record) ? "act.release" : "act.clear"));
  return h(
    "section.card.mark",
    mark && h("div.heading", h("div", markText(record)), may("officer") && mark.kind !== "exempt" && clear),
    noteList(record.notes),
  );
}

function gallery(record, reload) {
  const canChoose = may("officer") && record.visits.length > 1;
  const chosen = new Set();
  // A visit that only the hold has cannot become a person, so it is deleted instead.
  const chosenAmong = (held) => record.visits.filter((visit) => chosen.has(visit) && visit.held === held);
  const split = h("button", { disabled: true, onclick: () => correct.split(record, chosenAmong(false), reload) }, t("act.split"));
  const unhold = h("button.risky", { disabled: true, onclick: () => correct.unhold(record, chosenAmong(true), reload) }, t("unhold.act"));

  function toggle(visit, isChosen) {
    isChosen ? chosen.add(visit) : chosen.delete(visit);
    const n = chosenAmong(false).length;
    split.disabled = !n;
    split.classList.toggle("primary", n > 0);
    fill(split, n ? t("act.splitSome", { n }) : t("act.split"));
    unhold.disabled = !chosenAmong(true).length;
  }

  function tile(visit) {
    const figure = visitFigure(visit, correct.isHeld(record));
    return canChoose ? h("label", h("input", { type: "checkbox", onchange: ({ target }) => toggle(visit, target.checked) }), figure) : figure;
  }

  const hint = record.visits.length > 1 && t(canChoose ? "person.checkAndSplit" : "person.check");
  const some = (held) => canChoose && record.visits.some((visit) => visit.held === held);
  return h(
    "section.card",
    h("div.heading.sticky", h("h2", t("crossing.every")), h("p.quiet", hint), some(true) && unhold, some(false) && split),
    crossingList(record, tile),
    sources(record.visits),
  );
}

function history(record, reload) {
  const last = lastStanding(record);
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
      done === last && may("officer") && undoButton(done, reload),
    );
  };
  return h("section.card", h("h2", t("history.title")), h("ul.rows.history", record.corrections.toReversed().map(line)));
}

/** What the writer moved by itself, the newest first. */
function reconciled(record) {
  const line = ({ change, at, seen, person, score, threshold }) =>
    h(
      "li",
      h(
        "span",
        h("span", t(`reconciled.${change}`, { time: fullMoment(seen) }), " ", person !== record.person && h("a", { href: personLink(person) }, personId(person))),
        h("small", `${t("reconciled.score", { score: score.toFixed(2), needed: threshold.toFixed(2) })} · ${fullMoment(at)}`),
      ),
    );
  return h(
    "section.card.reconciled",
    h("h2", t("reconciled.title")),
    h("p.quiet", t("reconciled.why")),
    h("ul.rows.history", record.reconciled.toReversed().map(line)),
  );
}
