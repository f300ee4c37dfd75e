// What a draft is edited with: the drawing, the chosen node's form, and the faults that the server finds.

import { call } from "../api.js";
import { ask, dismiss } from "../dialog.js";
import { fill, h, paced } from "../dom.js";
import { loading } from "../parts.js";
import { say, t } from "../words.js";
import { parameterLabel, refill, taskAbout, taskTitle, wordsOr } from "./common.js";
import { Drawing } from "./drawing.js";
import { loadLibrary } from "./library.js";
import { nodeForm } from "./node-form.js";

const CHECKING_EVERY = 300;

export class Workbench {
  /** The id of the node whose form is shown. */
  selected;
  #faults = [];
  #checked;
  #drawing;
  #form;
  #add = h("button", { id: "add-node", onclick: () => this.#askForTask() }, `+ ${t("editor.add")}`);
  #undo = h("button", { onclick: () => this.undo() }, t("editor.undo"));
  #tidy = h("button", { hidden: true, onclick: () => this.draft.tidy() }, t("editor.tidy"));
  #drawn = h("div", loading());
  #nodeList = h("div.node-list.buttons", { role: "group", "aria-label": t("editor.nodes") });
  #faultList = h("ul.faults", { "aria-live": "polite" });
  #side = h("section.card.side", { "aria-label": t("editor.form"), onkeydown: ({ key }) => key === "Escape" && this.#focusNode(this.selected) });

  /** `watchlists` are the names of the site's lists. */
  constructor(draft, watchlists, signal) {
    this.draft = draft;
    this.watchlists = watchlists;
    const tools = h("div.buttons.graph-tools", this.#add, h("span.spacer"), this.#undo, this.#tidy);
    this.element = h("div.workbench", h("div", h("section.card.graph", tools, this.#drawn, this.#nodeList), this.#faultList), this.#side);
    const checkSoon = paced(() => signal.aborted || this.check(), CHECKING_EVERY);
    draft.addEventListener("change", () => {
      this.#show();
      checkSoon();
    });
    this.#showForm(undefined);
    checkSoon();
    this.#draw(signal);
  }

  faultsAt(id) {
    return this.#faults.filter(({ node }) => node === id);
  }

  select(id) {
    if (id !== this.selected) this.#showForm(id);
  }

  /** On a narrow screen, the form lies below the drawing, where a change of it would not be noticed. */
  reveal(id) {
    this.select(id);
    const title = this.#side.querySelector("h2");
    if (title.getBoundingClientRect().bottom > innerHeight) title.scrollIntoView({ block: "center" });
  }

  /** Shows a node's form, with the focus on the condition of `edge`, or else on its name. */
  open(id, edge) {
    this.select(id);
    this.#show();
    this.#drawing?.scrollTo(id);
    const control = document.getElementById(edge ? `when-${edge}` : "node-name");
    control.focus();
    control.select?.();
  }

  remove(id) {
    const place = this.draft.nodes.indexOf(this.draft.node(id));
    this.draft.remove(id);
    this.#focusNode(this.draft.nodes[Math.max(place - 1, 0)]?.id);
  }

  undo() {
    const focused = document.activeElement;
    this.draft.undo();
    this.#showForm(this.selected);
    if (!focused.isConnected || focused.disabled) this.#focusNode(this.selected);
  }

  /** Asks the server what is wrong with the draft as it stands, and returns whether nothing is. Throws a Failure. */
  async check() {
    const graph = this.draft.graph();
    // By the time of the answer, a node may have another name.
    const nodes = new Map(this.draft.nodes.map((node) => [node.name, node]));
    const checked = (this.#checked = call("POST", "/api/graph-checks", graph));
    const { faults } = await checked;
    if (checked === this.#checked) {
      this.#faults = faults.map((fault) => this.#placed(fault, nodes.get(fault.values.node ?? fault.values.target)));
      this.#show();
    }
    return !faults.length;
  }

  /** A fault at its node. It names a parameter as the form does, and beside that parameter it gives only the reason. */
  #placed({ code, values }, node) {
    const { parameter, why } = values;
    const schema = this.draft.tasks.get(node?.task)?.schema.properties[parameter];
    const text = t(code, { ...values, parameter: schema ? parameterLabel(node.task, parameter, schema) : parameter });
    return { node: node?.id, parameter, text, reason: why ? say(why) : text };
  }

  async #draw(signal) {
    let joint;
    try {
      joint = await loadLibrary();
    } catch (failure) {
      return fill(this.#drawn, h("p.notice", `${failure.message} ${t("editor.formsWork")}`));
    }
    // A library that is loaded already comes before the page is shown, and only what is shown can be measured.
    while (!this.element.isConnected && !signal.aborted) await new Promise(requestAnimationFrame);
    if (signal.aborted) return;
    this.#drawing = new Drawing(joint, this, this.#drawn, signal);
    this.#tidy.hidden = false;
    this.element.classList.add("is-drawn");
  }

  #focusNode(id) {
    if (!this.draft.node(id)) this.#add.focus();
    else if (this.#drawing) this.#drawing.focus(id);
    else document.getElementById(`choose-${id}`).focus();
  }

  #showForm(id) {
    this.selected = this.draft.node(id)?.id;
    this.#form = this.selected && nodeForm(this, id);
    fill(this.#side, this.#form?.element ?? h("div.unchosen", h("h2", t("editor.noneChosen")), h("p.quiet", t("editor.noneChosenAdvice"))));
    this.#side.scrollTop = 0;
    this.#show();
  }

  #show() {
    const { draft } = this;
    if (this.selected && !draft.node(this.selected)) return this.#showForm(undefined);
    this.#undo.disabled = !draft.canUndo;
    this.#drawing?.show();
    this.#form?.show();
    this.#showNodeList();
    // That an empty graph cannot be saved is no news.
    const faults = draft.nodes.length ? this.#faults : [];
    const line = ({ text, node }) => h("li.problem", h("span", text), node && h("button.plain", { onclick: () => draft.node(node) && this.open(node) }, t("open")));
    refill(this.#faultList, faults, () => faults.map(line));
  }

  /** It stands in for the drawing where that is missing, and adds to it where that is small. */
  #showNodeList() {
    const { nodes } = this.draft;
    const button = ({ id, name }) => h("button", { id: `choose-${id}`, onclick: ({ detail }) => (detail ? this.reveal(id) : this.open(id)) }, h("span.clipped", name));
    refill(this.#nodeList, nodes.map(({ id, name }) => [id, name]), () => nodes.map(button));
    nodes.forEach(({ id }, place) => {
      const own = this.#nodeList.children[place];
      own.ariaPressed = id === this.selected;
      own.classList.toggle("has-fault", this.faultsAt(id).length > 0);
    });
  }

  #askForTask() {
    const choose = (name) => ({ target }) => {
      dismiss(target.closest("dialog"));
      this.open(this.draft.add(name));
    };
    const choice = (task) => h("button", { type: "button", "data-task": task.name, onclick: choose(task.name) }, h("strong", taskTitle(task.name)), h("small", wordsOr(`editor.summary.${task.name}`, taskAbout(task))));
    ask({ title: t("editor.add"), body: h("div.task-choices", [...this.draft.tasks.values()].map(choice)) });
  }
}
