// Saving a graph, without overwriting a colleague's work unasked.

import { atVersion, call, get } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { field } from "../parts.js";
import { moment, t } from "../words.js";
import { graphPath } from "./common.js";

const LONGEST_NAME = 64;

async function putGraph(name, version, graph) {
  // Such a name would change the address that it is sent to, so the server never sees it.
  if (/\/|^\.*$/.test(name)) throw new Error(t("error.bad_graph_name"));
  return call("PUT", atVersion(graphPath(name), version), graph);
}

const nameField = (value, more = {}) => field(t("editor.graphName"), h("input", { name: "name", value, maxlength: LONGEST_NAME, autocomplete: "off", ...more }));

/** `onSaved` gets the new graph's record. */
export function askForName(suggested, graph, onSaved) {
  const body = nameField(suggested, { required: true, onfocus: ({ target }) => target.select() });
  ask({ title: t("editor.saveTitle"), body, verb: t("save"), act: async ({ name }) => onSaved(await putGraph(name.trim(), 0, graph)) });
}

/** Saves the next version of `saved`, or asks what to do if a colleague has been first. Throws a Failure. */
export async function saveOver(saved, graph, onSaved) {
  try {
    onSaved(await putGraph(saved.name, saved.version, graph));
  } catch (failure) {
    if (failure.code !== "stale") throw failure;
    await askAboutStale(saved.name, graph, onSaved);
  }
}

/** The officer keeps both versions, replaces the other, or goes on editing. */
async function askAboutStale(name, graph, onSaved) {
  const theirs = await get(graphPath(name)).catch((failure) => (failure.status === 404 ? null : Promise.reject(failure)));
  const news = theirs ? t("editor.stale", { who: theirs.saved_by, time: moment(theirs.saved_at), n: theirs.version }) : t("editor.staleDeleted");
  const choice = (value, text) => h("label.choice", h("input", { type: "radio", name: "way", value, checked: value === "copy" }), text);
  const body = [
    h("p.notice", news),
    theirs && choice("copy", t("editor.keepBoth")),
    nameField(theirs ? t("editor.copyOf", { name }) : name),
    theirs && choice("replace", t("editor.replace")),
  ];
  async function act(values) {
    const [target, version] = values.way === "replace" ? [name, theirs.version] : [values.name.trim(), 0];
    onSaved(await putGraph(target, version, graph));
  }
  ask({ title: t("editor.staleTitle"), body, verb: t("save"), act });
}
