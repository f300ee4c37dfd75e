// The dialogs in which an officer corrects a person.

import { atVersion, call, personPath, site } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { lastList } from "../memory.js";
import { crop, field, personLink, picture, ruleNames, select, toast } from "../parts.js";
import { daysAfter, moment, t } from "../words.js";
import { askAbout } from "./changes.js";
import { undoButton } from "./undoing.js";

const DISMISSED_DAYS = 30, CROPS_SHOWN = 4;
const OUTCOMES = ["nothing-found", "warned", "duty-paid", "seized", "referred"];

const strip = (crops) => h("div.strip", crops.slice(-CROPS_SHOWN).map((id) => crop(id, "", "eager")));
const cropsOf = (visits) => visits.map((visit) => visit.crop);
export const isConfirmed = ({ mark }) => mark?.kind === "confirmed";
export const everyCrossing = (record) => h("div.side-by-side.every", record.crossings.map(({ crop: id, start }) => picture(crop(id, "", "eager"), moment(start))));
export const isHeld = ({ mark }) => Boolean(mark?.kind === "confirmed" && mark.until);

// It begins empty, since what is typed is added to the notes.
const note = () => field(t("dialog.note"), h("textarea", { name: "note", rows: 3, maxlength: site.limits.note_length }), t("note.hint"));

function until(kind, value, required) {
  const max = daysAfter(site.today, site.limits.mark_days[kind]);
  return h("input", { type: "date", name: "until", min: site.today, max, value, required });
}

function putMark(record, reload, chosen) {
  return async ({ kind = chosen, note, until }) => {
    await call("PUT", `${personPath(record.person)}/mark`, { kind, version: record.version, note: note.trim() || null, until: until || null });
    return reload;
  };
}

/** Says that a colleague's mark gives way, and that their notes stay. */
function replacing({ mark }, ...kinds) {
  const isReplaced = mark && mark.kind !== "exempt" && !kinds.includes(mark.kind);
  return isReplaced && h("p.notice", t("mark.replaces", { by: mark.by, mark: t(`revision.is.${mark.kind}`) }));
}

export function addNote(record, reload) {
  const outcomes = [["", t("outcome.none")], ...OUTCOMES.map((outcome) => [outcome, t(`outcome.${outcome}`)])];
  ask({
    title: t("note.add"),
    body: [note(), field(t("outcome"), select("outcome", outcomes, "")), !isHeld(record) && h("p.quiet", t("note.expires"))],
    verb: t("save"),
    async act({ note, outcome }) {
      const done = await call("POST", `${personPath(record.person)}/notes`, { text: note, outcome: outcome || null });
      return () => open(done.person, reload);
    },
  });
}

/** The word for the button that opens `confirm`. */
export function confirmWord(record) {
  if (isConfirmed(record)) return record.visits.some((visit) => visit.since_confirmed) ? "confirm.since" : "confirm.verb";
  return record.flagged ? "act.confirm" : "confirm.person";
}

function confirming(record, reload) {
  const since = record.visits.filter((visit) => visit.since_confirmed);
  return {
    title: t(confirmWord(record)),
    body: [
      h("p", t("confirm.text")),
      since.length > 0 && h("p.notice", t("hold.confirmsSince", { n: since.length })),
      record.mark?.kind === "exempt" && h("p.notice", t("confirm.exempt")),
      replacing(record, "confirmed"),
      note(),
      !isHeld(record) && since.length === 0 && field(t("confirm.hold"), until("confirmed"), t("hold.hint")),
    ],
    verb: t(confirmWord(record) === "act.confirm" ? "act.confirm" : "confirm.verb"),
    act: putMark(record, reload, "confirmed"),
  };
}

export const confirm = (shown, reload) => askAbout(shown, reload, (record) => confirming(record, reload));
export const holdWord = (record) => (isHeld(record) ? "hold.change" : "hold.begin");

/** For someone who is confirmed. If a colleague has just cleared that, holding them takes a confirmation again. */
export function hold(shown, reload) {
  askAbout(shown, reload, (record) => (isConfirmed(record) ? {
    title: t(holdWord(record)),
    body: [
      h("p", t("hold.keepsConfirmation", { by: record.mark.by })),
      note(),
      field(t("confirm.held"), until("confirmed", record.mark.until?.slice(0, 10), true), t("hold.keeps")),
    ],
    verb: t("save"),
    act: putMark(record, reload, "confirmed"),
  } : confirming(record, reload)));
}

/** The officer's word covers every crossing, so all are shown, and not only the two of the link. */
export function samePerson(shown, check, reload) {
  askAbout(shown, reload, (record) => (record.to_check.length ? {
    title: t("check.sameTitle"),
    body: [everyCrossing(record), h("p", t("check.sameText", { rules: ruleNames(record.to_check.map(({ rule }) => rule)) })), note()],
    verb: t("check.sameVerb"),
    act: putMark(record, reload, "confirmed"),
  } : confirming(record, reload)));
}

export function twoPeople(record, check, reload) {
  const leaving = record.to_split[check.rule];
  split(record, record.visits.filter((visit) => leaving.includes(visit.id)), reload);
}

export function dismiss(shown, reload) {
  askAbout(shown, reload, (record) => ({
    title: t("dismiss.title"),
    body: [
      h("p", t("dismiss.text")),
      replacing(record, "dismissed"),
      note(),
      field(t("dismiss.until"), until("dismissed", daysAfter(site.today, DISMISSED_DAYS), true)),
    ],
    verb: t("act.dismiss"),
    act: putMark(record, reload, "dismissed"),
  }));
}

export function exempt(shown, reload) {
  const chosen = shown.mark?.kind === "poster" ? "poster" : "staff";
  const option = (kind) =>
    h("label.choice", h("input", { type: "radio", name: "kind", value: kind, checked: kind === chosen }), t(`exempt.${kind}`));
  askAbout(shown, reload, (record) => ({
    title: t("exempt.title"),
    body: [h("p", t("exempt.text")), replacing(record, "staff", "poster"), h("div", option("staff"), option("poster")), note()],
    verb: t("save"),
    act: putMark(record, reload),
  }));
}

export function clearMark(shown, reload) {
  askAbout(shown, reload, (record) => ({
    title: t(isHeld(record) ? "act.release" : "clear.title"),
    body: [isHeld(record) && h("p.notice", t("dialog.holdEnds")), h("p", t("note.afterClearing"))],
    verb: t(isHeld(record) ? "act.release" : "act.clear"),
    danger: isHeld(record),
    act: () => call("DELETE", atVersion(`${personPath(record.person)}/mark`, record.version, { release: isHeld(record) })).then(() => reload),
  }));
}

export function split(shown, visits, reload) {
  const ids = visits.map((visit) => visit.id);
  askAbout(shown, reload, (record) => ({
    title: t("act.splitSome", { n: visits.length }),
    body: [
      compare([t("split.leaving"), cropsOf(visits)], [t("split.staying"), cropsOf(record.visits.filter((visit) => !ids.includes(visit.id)))]),
      h("p", t("split.text", { n: visits.length })),
      isHeld(record) && h("p.notice", t("split.held")),
      (record.mark || record.notes.length > 0) && h("p.notice", t("note.afterSplit")),
    ],
    verb: t("act.splitNow"),
    async act() {
      const done = await call("POST", `${personPath(record.person)}/split`, { visits: ids, version: record.version });
      toast(t("split.done", { n: visits.length }), h("a", { href: personLink(done.other) }, t("split.open")), undoButton(done, reload));
      return reload;
    },
  }));
}

export function unhold(record, visits, reload) {
  const staying = record.visits.filter((visit) => !visits.includes(visit));
  ask({
    title: t("unhold.act"),
    body: [compare([t("unhold.leaving"), cropsOf(visits)], [t("split.staying"), cropsOf(staying)]), h("p", t("unhold.text", { n: visits.length }))],
    verb: t("unhold.verb"),
    danger: true,
    act: () => call("POST", `${personPath(record.person)}/unhold`, { visits: visits.map((visit) => visit.id) }).then(() => reload),
  });
}

export function erase(shown, reload) {
  askAbout(shown, reload, (record) => ({
    title: t("erase.title"),
    body: [strip(cropsOf(record.visits)), h("p", t("erase.text", { n: record.visits.length })), isHeld(record) && h("p.notice", t("erase.held"))],
    verb: t("erase.verb"),
    danger: true,
    async act() {
      await call("DELETE", atVersion(personPath(record.person), record.version));
      toast(t("erase.done", { person: record.person }));
      return () => location.replace(lastList().address);
    },
  }));
}

const compare = (...sides) => h("div.compare", sides.map(([title, crops]) => h("div", h("h3", title), strip(crops))));

export function open(person, reload) {
  if (location.hash === personLink(person)) reload();
  else location.hash = personLink(person);
}
