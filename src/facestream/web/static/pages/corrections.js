// The dialogs in which an officer corrects a person.

import { atVersion, call, get, personPath, site } from "../api.js";
import { ask, isUntouched } from "../dialog.js";
import { h } from "../dom.js";
import { crop, field, personId, personLink, picture, select, toast } from "../parts.js";
import { daysAfter, moment, score, t } from "../words.js";

const DISMISSED_DAYS = 30, CROPS_SHOWN = 4;
const OUTCOMES = ["nothing-found", "warned", "duty-paid", "seized", "referred"];

const strip = (crops) => h("div.strip", crops.slice(-CROPS_SHOWN).map((id) => crop(id, "", "eager")));
const cropsOf = (visits) => visits.map((visit) => visit.crop);
export const isHeld = ({ mark }) => Boolean(mark?.kind === "confirmed" && mark.until);

// It begins empty, since what is typed is added to the notes.
const note = () => field(t("dialog.note"), h("textarea", { name: "note", rows: 3, maxlength: site.limits.note_length }), t("note.hint"));

function until(kind, value, required) {
  const max = daysAfter(site.today, site.limits.mark_days[kind]);
  return h("input", { type: "date", name: "until", min: site.today, max, value, required });
}

function putMark(record, reload, chosen) {
  return async ({ kind = chosen, note, until }, form, version) => {
    const keepsDate = !until || (kind === "confirmed" && isUntouched(form, "until"));
    await call("PUT", `${personPath(record.person)}/mark`, { kind, version, note: note.trim() || null, until: keepsDate ? null : until });
    return reload;
  };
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
  if (record.mark?.kind === "confirmed") return isHeld(record) ? "hold.change" : "hold.begin";
  return record.flagged ? "act.confirm" : "confirm.person";
}

export function confirm(record, reload) {
  const hold = until("confirmed", isHeld(record) && record.mark.until.slice(0, 10), isHeld(record));
  const dated = isHeld(record) ? field(t("confirm.held"), hold) : field(t("confirm.hold"), hold, t("hold.hint"));
  const since = record.visits.filter((visit) => visit.since_confirmed);
  ask({
    title: t(confirmWord(record)),
    body: [
      h("p", t("confirm.text")),
      since.length > 0 && h("p.notice", t("hold.confirmsSince", { n: since.length })),
      record.mark?.kind === "exempt" && h("p.notice", t("confirm.exempt")),
      note(),
      dated,
    ],
    verb: t(confirmWord(record) === "act.confirm" ? "act.confirm" : "confirm.verb"),
    version: record.mark_version,
    act: putMark(record, reload, "confirmed"),
  });
}

/** The officer's word covers every crossing, so all are shown, and not only the two of the link. */
export function samePerson(record, check, reload) {
  const face = ({ crop: id, start }) => picture(crop(id, "", "eager"), moment(start));
  ask({
    title: t("check.sameTitle"),
    body: [
      h("div.side-by-side.every", record.crossings.map(face)),
      h("p", t("check.sameText", { rules: record.to_check.map(({ rule }) => rule).join(", ") })),
      note(),
    ],
    verb: t("check.sameVerb"),
    version: record.mark_version,
    act: putMark(record, reload, "confirmed"),
  });
}

export function twoPeople(record, check, reload) {
  const leaving = record.to_split[check.rule];
  split(record, record.visits.filter((visit) => leaving.includes(visit.id)), reload);
}

export function dismiss(record, reload) {
  const end = until("dismissed", daysAfter(site.today, DISMISSED_DAYS), true);
  ask({
    title: t("dismiss.title"),
    body: [h("p", t("dismiss.text")), note(), field(t("dismiss.until"), end)],
    verb: t("act.dismiss"),
    version: record.mark_version,
    act: putMark(record, reload, "dismissed"),
  });
}

export function exempt(record, reload) {
  const chosen = record.mark?.kind === "poster" ? "poster" : "staff";
  const option = (kind) =>
    h("label.choice", h("input", { type: "radio", name: "kind", value: kind, checked: kind === chosen }), t(`exempt.${kind}`));
  ask({
    title: t("exempt.title"),
    body: [h("p", t("exempt.text")), h("div", option("staff"), option("poster")), note()],
    verb: t("save"),
    version: record.mark_version,
    act: putMark(record, reload),
  });
}

export function clearMark(record, reload) {
  ask({
    title: t(isHeld(record) ? "act.release" : "clear.title"),
    body: [isHeld(record) && h("p.notice", t("dialog.holdEnds")), h("p", t("note.afterClearing"))],
    verb: t(isHeld(record) ? "act.release" : "act.clear"),
    danger: isHeld(record),
    version: record.mark_version,
    act: (values, form, version) => call("DELETE", atVersion(`${personPath(record.person)}/mark`, version, { release: isHeld(record) })).then(() => reload),
  });
}

export function split(record, visits, reload) {
  const staying = record.visits.filter((visit) => !visits.includes(visit));
  ask({
    title: t("act.splitSome", { n: visits.length }),
    body: [
      compare([t("split.leaving"), cropsOf(visits)], [t("split.staying"), cropsOf(staying)]),
      h("p", t("split.text", { n: visits.length })),
      isHeld(record) && h("p.notice", t("split.held")),
      (record.mark || record.notes.length > 0) && h("p.notice", t("note.afterSplit")),
    ],
    verb: t("act.splitNow"),
    async act() {
      const done = await call("POST", `${personPath(record.person)}/split`, { visits: visits.map((visit) => visit.id) });
      toast(t("split.done", { n: visits.length }), h("a", { href: personLink(done.other) }, t("split.open")), undoButton(done, reload));
      return reload;
    },
  });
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

export function merge(record, match, threshold, reload) {
  const isWeak = match.score < threshold;
  ask({
    title: t("merge.title"),
    body: [
      compare([personId(record.person), cropsOf(record.visits)], [personId(match.person), match.crops]),
      isWeak && h("p.notice", t("merge.weak", { score: score(match.score), threshold: score(threshold) })),
      h("p", t("merge.text")),
      (isHeld(record) || isHeld(match)) && h("p.notice", t("hold.takesMerged")),
    ],
    verb: t("act.mergeNow"),
    act: () => sendMerge(record, match, reload),
  });
}

/** With no dialog, for crossings that the page already shows. */
export async function addAtOnce(record, match, reload, button) {
  button.disabled = true;
  try {
    (await sendMerge(record, match, reload))();
  } catch (failure) {
    toast(failure.message);
    button.disabled = false;
  }
}

async function sendMerge(record, match, reload) {
  const done = await call("POST", `${personPath(record.person)}/merge`, { other: match.person });
  toast(t("merge.done"), undoButton(done, reload));
  return () => open(done.person, reload);
}

export function mergeById(record, reload) {
  ask({
    title: t("act.mergeById"),
    body: field(t("merge.id"), h("input", { name: "other", required: true, autocomplete: "off" }), t("merge.idHint")),
    verb: t("merge.compare"),
    async act({ other }) {
      const found = await get(personPath(other.trim()));
      return () => merge(record, { person: found.person, mark: found.mark, crops: cropsOf(found.visits) }, undefined, reload);
    },
  });
}

export async function undo({ person, other }, reload, button) {
  async function send(release) {
    await call("POST", `${personPath(person)}/undo`, { other, release });
    toast(t("undo.done"));
    open(person, reload);
  }

  button.disabled = true;
  try {
    await send(false);
  } catch (failure) {
    if (failure.code === "drops_held") ask({ title: t("act.undo"), body: h("p.notice", failure.message), verb: t("act.undo"), danger: true, act: () => send(true) });
    else ask({ title: t("undo.refused"), body: h("p", failure.message) });
  }
  button.disabled = false;
}

export function erase(record) {
  ask({
    title: t("erase.title"),
    body: [strip(cropsOf(record.visits)), h("p", t("erase.text", { n: record.visits.length })), isHeld(record) && h("p.notice", t("erase.held"))],
    verb: t("erase.verb"),
    danger: true,
    version: record.mark_version,
    async act(values, form, version) {
      await call("DELETE", atVersion(personPath(record.person), version));
      toast(t("erase.done", { person: record.person }));
      return () => location.replace("#/people");
    },
  });
}

const compare = (...sides) => h("div.compare", sides.map(([title, crops]) => h("div", h("h3", title), strip(crops))));
const undoButton = (done, reload) => h("button", { onclick: ({ target }) => undo(done, reload, target) }, t("act.undo"));

function open(person, reload) {
  if (location.hash === personLink(person)) reload();
  else location.hash = personLink(person);
}
