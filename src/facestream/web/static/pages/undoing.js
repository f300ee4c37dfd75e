// Undoing a merge or a split. One click will do, unless that touches a mark or a note.

import { call, get, personPath } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { toast } from "../parts.js";
import { t } from "../words.js";
import { askAbout } from "./changes.js";
import { isHeld, open } from "./corrections.js";
import { compareWith, consequence, side } from "./merging.js";

export const undoButton = (done, reload) => h("button", { onclick: ({ target }) => undo(done, reload, target) }, t("act.undo"));
export const lastStanding = ({ corrections }) => corrections.findLast((done) => !done.undone && done.person && done.other);

/** The options of the dialog for undoing `done`, and `isPlain` if it needs none. */
async function undoing(record, done, reload) {
  const last = lastStanding(record);
  const { other, gain } = last?.kind === "split" && last.other === done.other ? await compareWith(record, done.other) : {};

  async function send(release) {
    await call("POST", `${personPath(done.person)}/undo`, { other: done.other, release, version: record.version, other_version: other?.version });
    toast(t("undo.done"));
    return () => open(done.person, reload);
  }

  async function act() {
    try {
      return await send(false);
    } catch (failure) {
      if (failure.code !== "drops_held") throw failure;
      return () => ask({ title: t("act.undo"), body: h("p.notice", failure.message), verb: t("act.undo"), danger: true, act: () => send(true) });
    }
  }

  const rejoining = () => [h("div.compare", side(record), side(other)), h("p", t("undo.rejoins"), " ", consequence(gain))];
  const parting = () => [side(record), h("p", t("undo.parts", { n: last?.visits ?? 0 })), isHeld(record) && h("p.notice", t("split.held"))];
  return {
    isPlain: [record, other].every((own) => !own || (!own.mark && !own.notes.length)),
    title: t("act.undo"),
    body: other ? rejoining() : parting(),
    verb: t("act.undo"),
    act,
  };
}

async function undo(done, reload, button) {
  button.disabled = true;
  try {
    const record = await get(personPath(done.person));
    const first = await undoing(record, done, reload);
    if (first.isPlain) (await first.act())();
    else await askAbout(record, reload, (own) => (own === record ? first : undoing(own, done, reload)));
  } catch (failure) {
    ask({ title: t("undo.refused"), body: h("p", failure.message) });
  }
  button.disabled = false;
}
