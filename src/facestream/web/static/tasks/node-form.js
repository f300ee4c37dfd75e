// The form of one node: its name, its parameters, and the edges that lead to it.

import { fill, h } from "../dom.js";
import { field, select } from "../parts.js";
import { t } from "../words.js";
import { conditionText, refill, taskAbout, taskTitle } from "./common.js";
import { parameterField } from "./parameters.js";

const LONGEST_NAME = 40;

/** Returns its element, and `show`, which brings its edges and faults up to date without touching what is being typed. */
export function nodeForm(editor, id) {
  const { draft, watchlists } = editor;
  const node = draft.node(id);
  const task = draft.tasks.get(node.task);
  const names = Object.keys(task?.schema.properties ?? {});
  const faultPlaces = new Map(names.map((name) => [name, h("p.problem", { id: `fault-${name}` })]));
  const about = h("small.optional");
  const otherFaults = h("p.problem");
  const unknown = h("div.optional");
  const edges = h("div.node-edges");

  function parameter(name) {
    const set = (value) => draft.setParameter(id, name, value);
    const own = parameterField({ task, name, value: node.parameters[name], watchlists, set });
    own.append(faultPlaces.get(name));
    return own;
  }

  const optional = h("input", { type: "checkbox", checked: Boolean(node.optional), onchange: () => draft.set(id, "optional", optional.checked) });
  const element = h(
    "div.node-form",
    h("h2", taskTitle(node.task)),
    otherFaults,
    nameField(draft, node),
    about,
    edges,
    names.map(parameter),
    unknown,
    h("div", h("label.choice", optional, t("editor.optional")), h("small", t("editor.optionalAbout"))),
    h("div", h("button.risky", { onclick: () => editor.remove(id) }, t("editor.remove"))),
  );

  function show() {
    // The words call the node's files NODE.mp4 and the like.
    fill(about, task && taskAbout(task)?.replaceAll("NODE", () => node.name));
    const faults = editor.faultsAt(id);
    const texts = (own) => own.map(({ reason }) => reason).join("\n");
    for (const [name, place] of faultPlaces) {
      fill(place, texts(faults.filter(({ parameter }) => parameter === name)));
      place.parentNode.querySelector("input, select").ariaInvalid = place.firstChild ? "true" : null;
    }
    fill(otherFaults, texts(faults.filter(({ parameter }) => !faultPlaces.has(parameter))));
    // Only a file can bring a parameter that the task does not have.
    const strays = task ? Object.keys(node.parameters).filter((name) => !names.includes(name)) : [];
    const drop = (name) => h("button", { onclick: () => (draft.setParameter(id, name, undefined), editor.open(id)) }, t("editor.dropParameter", { name }));
    refill(unknown, strays, () => strays.length > 0 && h("div.buttons", strays.map(drop)));
    showEdges(editor, id, edges);
  }

  return { element, show };
}

function nameField(draft, node) {
  const problem = h("p.problem", { role: "alert" });
  let nameBefore = node.name;

  function oninput() {
    const name = box.value.trim();
    const isTaken = (draft.named(name) ?? node) !== node;
    fill(problem, isTaken && t("editor.nameTaken", { name, kept: nameBefore }));
    draft.set(node.id, "name", isTaken ? nameBefore : name);
  }

  const box = h("input", { id: "node-name", value: node.name, maxlength: LONGEST_NAME, autocomplete: "off", oninput, onfocus: () => (nameBefore = node.name) });
  return [field(t("editor.nodeName"), box), problem];
}

function showEdges(editor, id, place) {
  const { draft } = editor;
  const into = draft.edgesInto(id);
  const others = draft.nodes.filter((node) => node.id !== id && !into.some(({ from }) => from === node.id));
  const feeder = draft.node(into.find(({ when }) => !when)?.from);
  const names = [into.map((edge) => [edge.id, draft.node(edge.from).name]), others.map(({ name }) => name)];
  refill(place, names, () => [h("div", h("h3", t("editor.edges")), h("small")), into.map((edge) => edgeRow(editor, edge)), others.length > 0 && joiner(editor, id, others)]);
  fill(place.querySelector("small"), feeder ? t("editor.readsOutput", feeder) : t("editor.readsFile"));
}

function edgeRow(editor, edge) {
  const { draft } = editor;
  const source = draft.node(edge.from);
  const answers = draft.tasks.get(source.task)?.answers ?? [];
  const conditions = new Set([...(draft.givesMedia(source.id) ? [""] : []), "done", ...answers, edge.when ?? ""]);
  const onchange = ({ target }) => draft.setCondition(edge.id, target.value || null);
  const condition = select("when", [...conditions].map((when) => [when, conditionText(source.task, when)]), edge.when ?? "", { id: `when-${edge.id}`, onchange });
  const part = () => {
    draft.part(edge.id);
    (document.getElementById("join-source") ?? document.getElementById("node-name")).focus();
  };
  return h("div.node-edge", field(t("editor.after", source), condition), h("button", { onclick: part, "aria-label": t("editor.partFrom", source) }, t("editor.part")));
}

function joiner(editor, id, others) {
  const source = select("source", others.map((node) => [node.id, node.name]), null, { id: "join-source" });
  const join = () => editor.open(id, editor.draft.join(source.value, id));
  return h("div.node-edge", field(t("editor.joinAfter"), source), h("button", { onclick: join }, t("editor.join")));
}
