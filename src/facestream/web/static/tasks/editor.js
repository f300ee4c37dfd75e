// The page on which a graph is edited and saved.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { guardUnsaved } from "../leaving.js";
import { badge, empty, toast } from "../parts.js";
import { moment, t } from "../words.js";
import { downloadLink, getTasks, graphLink, graphPath, readyTitle, refill, runLink, SECTION } from "./common.js";
import { Draft } from "./draft.js";
import { askForName, saveOver } from "./saving.js";
import { Workbench } from "./workbench.js";

/** What the editor begins with: a saved graph, a ready one, the file that was just opened, or nothing. */
async function beginning(memory, { savedName, readyName }) {
  if (savedName) return get(graphPath(savedName));
  if (readyName) {
    const ready = (await get("/api/graphs")).ready.find(({ name }) => name === readyName);
    return ready && { name: t("editor.copyOf", { name: readyTitle(readyName) }), graph: ready.graph };
  }
  const { opened } = memory;
  delete memory.opened;
  return opened ?? { name: "", graph: { nodes: {}, edges: [] } };
}

export async function editorPage({ memory, signal }, which) {
  const back = h("a.back", { href: `${SECTION}/graphs` }, `← ${t("editor.graphs")}`);
  const [begun, tasks, lists] = await Promise.all([beginning(memory, which), getTasks(), get("/api/watchlists")]);
  if (!begun) return [back, empty(t("failed.missing"), t("error.not_found"))];
  const draft = new Draft(begun.graph, tasks);
  const bench = new Workbench(draft, lists.map(({ name }) => name), signal);
  const problem = h("p.problem.of-page", { role: "alert" });
  const state = h("p.quiet");
  const links = h("div");
  const saveButton = h("button.primary", { onclick: () => save(false) }, t("save"));
  let saved = begun.version ? begun : null;
  let kept = JSON.stringify(draft.graph());
  const hasUnsaved = () => JSON.stringify(draft.graph()) !== kept;

  function show() {
    const isChanged = hasUnsaved();
    const record = saved && t("editor.savedBy", { n: saved.version, who: saved.saved_by, time: moment(saved.saved_at) });
    fill(state, isChanged ? badge("doubt", t("editor.unsaved")) : (record ?? t("editor.neverSaved")));
    fill(problem);
    // Both act on what is saved, which must not be taken for what is shown.
    const waiting = (link) => h("button", { disabled: true, title: t("editor.saveFirst") }, link.textContent);
    refill(links, isChanged, () => saved && [downloadLink(saved.name), runLink(saved.name)].map((link) => (isChanged ? waiting(link) : link)));
  }

  async function save(asCopy) {
    if (saveButton.ariaBusy) return;
    saveButton.ariaBusy = "true";
    const graph = draft.graph();
    function onSaved(record) {
      kept = JSON.stringify(graph);
      toast(t("editor.saved", record));
      if (signal.aborted) return;
      if (record.name !== saved?.name) return location.replace(graphLink(record.name));
      saved = record;
      show();
    }
    try {
      if (!(await bench.check())) fill(problem, t(draft.nodes.length ? "editor.mendFirst" : "editor.begin"));
      else if (!saved || asCopy) askForName(saved ? t("editor.copyOf", saved) : begun.name, graph, onSaved);
      else await saveOver(saved, graph, onSaved);
    } catch (failure) {
      fill(problem, failure.message);
    }
    saveButton.ariaBusy = null;
  }

  function onShortcut(event) {
    if (!(event.ctrlKey || event.metaKey) || event.shiftKey || document.querySelector("dialog[open]")) return;
    // A text box has its own undo.
    if (event.key === "z" && !event.target.matches("input:not([type])")) bench.undo();
    else if (event.key === "s") save(false);
    else return;
    event.preventDefault();
  }

  addEventListener("keydown", onShortcut, { signal });
  draft.addEventListener("change", show);
  guardUnsaved(hasUnsaved, signal);
  show();
  const buttons = h("div.buttons.editor-buttons", links, saved && h("button", { onclick: () => save(true) }, t("editor.saveCopy")), saveButton);
  return [back, h("div.heading", h("h1.names", begun.name || t("editor.new")), state, buttons), problem, bench.element];
}
