// Merging two people, after showing both with their marks, their score and what would come of it.

import { call, get, personPath } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { field, markUntil, personId, ruleNames, state, toast } from "../parts.js";
import { score, t } from "../words.js";
import { askAbout } from "./changes.js";
import { everyCrossing, isHeld, open } from "./corrections.js";
import { noteList } from "./notes.js";
import { undoButton } from "./undoing.js";
import { counted } from "./visit.js";

export const compareWith = (record, other) => get(`${personPath(record.person)}/comparison`, { other });

/** What a merge does to the flags. */
export function consequence({ would_meet, would_flag, would_lose }) {
  if (would_lose.length) return h("strong.failed", t("merge.losesFlag", { rules: ruleNames(would_lose) }));
  if (would_flag.length) return h("strong.failed", t("duplicates.wouldFlag", { rules: ruleNames(would_flag) }));
  return would_meet.length > 0 && h("strong", t("duplicates.wouldMeet", { rules: ruleNames(would_meet) }));
}

export function side(record) {
  const { mark } = record;
  return h(
    "div",
    h("h3.identity", personId(record.person), state(record)),
    mark && h("small", [mark.by, markUntil(mark), mark.kind === "exempt" && mark.note].filter(Boolean).join(" · ")),
    noteList(record.notes),
    everyCrossing(record),
  );
}

function scoreText({ score: found, threshold }) {
  if (found === null) return h("p.notice", t("merge.noScore"));
  const values = { score: score(found), threshold: score(threshold) };
  return found < threshold ? h("p.notice", t("merge.weak", values)) : h("p", t("link.match", values));
}

function merging(record, comparison, reload) {
  const { other, gain } = comparison;
  const marked = [record, other].filter(({ mark }) => mark && mark.kind !== "exempt");
  const both = h("div.compare", side(record), side(other));
  if (marked.length > 1) return { title: t("merge.title"), body: [both, scoreText(comparison), h("p.problem", t("error.both_marked"))] };
  return {
    title: t("merge.title"),
    body: [
      both,
      scoreText(comparison),
      h("p", t("duplicates.wouldMake", { count: counted(gain) }), " ", consequence(gain)),
      marked.map(({ mark }) => h("p.notice", t("merge.takesMark", { mark: t(`revision.is.${mark.kind}`) }))),
      (isHeld(record) || isHeld(other)) && h("p.notice", t("hold.takesMerged")),
      h("p.quiet", t("merge.text")),
    ],
    verb: t("act.mergeNow"),
    act: () => sendMerge(record, other, reload),
  };
}

export function merge(shown, other, reload) {
  const describe = async (record) => merging(record, await compareWith(record, other), reload);
  return askAbout(shown, reload, describe).catch((failure) => toast(failure.message));
}

/** With no dialog, for crossings that the page already shows. */
export async function addAtOnce(record, match, reload, button) {
  button.disabled = true;
  try {
    (await sendMerge(record, match, reload))();
  } catch (failure) {
    toast(failure.code === "stale" ? t("changed.nothingDone") : failure.message);
    reload();
  }
}

async function sendMerge(record, other, reload) {
  const versions = { version: record.version, other_version: other.version };
  const done = await call("POST", `${personPath(record.person)}/merge`, { other: other.person, ...versions });
  toast(t("merge.done"), undoButton(done, reload));
  return () => open(done.person, reload);
}

export function mergeById(record, reload) {
  ask({
    title: t("act.mergeById"),
    body: field(t("merge.id"), h("input", { name: "other", required: true, autocomplete: "off" }), t("merge.idHint")),
    verb: t("merge.compare"),
    async act({ other }) {
      // A wrong id is refused while it can still be put right.
      const comparison = await compareWith(record, other.trim());
      const describe = async (own) => merging(own, own === record ? comparison : await compareWith(own, comparison.other.person), reload);
      return () => askAbout(record, reload, describe);
    },
  });
}
