// What has happened to a person since an officer opened them, and dialogs that act only on what the officer saw.

import { get, personPath } from "../api.js";
import { ask, typedInto } from "../dialog.js";
import { h } from "../dom.js";
import { crop, picture } from "../parts.js";
import { revisionList } from "../revisions.js";
import { moment, t } from "../words.js";
import { noteList } from "./notes.js";

/** The differences between two readings of one person's record. */
export function changesBetween(before, after) {
  const idsOf = (record) => new Set(record.visits.map((visit) => visit.id));
  const [had, has] = [idsOf(before), idsOf(after)];
  const came = after.visits.filter((visit) => !had.has(visit.id));
  const left = before.visits.filter((visit) => !has.has(visit.id));
  const revisions = after.mark_history.slice(before.mark_history.length);
  const known = new Set(before.notes.map((note) => JSON.stringify(note)));
  const isInRevision = (note) => revisions.some(({ values }) => values.note === note.text);
  const notes = after.notes.filter((note) => !known.has(JSON.stringify(note)) && !isInRevision(note));
  const corrections = after.corrections.filter((done, place) => done.undone !== before.corrections[place]?.undone);
  return [
    revisions.length > 0 && revisionList(revisions),
    noteList(notes),
    corrections.map((done) => h("p", done.undone ? t(`changed.undone.${done.kind}`) : t(`changed.${done.kind}`, { by: done.by, n: done.visits }))),
    left.length > 0 && h("p", t("changed.left", { n: left.length })),
    came.length > 0 && [
      h("p", t("changed.came", { n: came.length })),
      h("div.side-by-side.every", came.map((visit) => picture(crop(visit.crop, "", "eager"), moment(visit.start)))),
    ],
  ];
}

/**
 * A dialog about a person. `describe` gives the options of `ask` for a record, and its `act` sends that record's version.
 * If they have changed meanwhile, nothing is done: the dialog comes again for the person as they are now, with what
 * has changed and what was typed.
 */
export async function askAbout(record, reload, describe, missed) {
  const { body, act, ...options } = await describe(record);
  const changes = missed && h("div.changes", { role: "alert" }, h("p.problem", t("changed.nothingDone")), changesBetween(missed.before, record));

  async function actOrAskAgain(values, form) {
    try {
      return await act(values, form);
    } catch (failure) {
      if (failure.code !== "stale") throw failure;
      const fresh = await get(personPath(record.person));
      const typed = typedInto(form);
      await reload();
      return () => askAbout(fresh, reload, describe, { before: record, typed });
    }
  }

  ask({ ...options, body: [changes, body], typed: missed?.typed, act: act && actOrAskAgain });
}
