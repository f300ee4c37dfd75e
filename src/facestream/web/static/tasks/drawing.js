// The drawing of a draft, in which nodes are chosen, moved and joined by pointer or by keys.

import { fill, h } from "../dom.js";
import { t } from "../words.js";
import { conditionText, refill, taskTitle } from "./common.js";
import { NODE_SIZE } from "./draft.js";
import { FILE_SIZE, shapesOf } from "./shapes.js";

const GRID = 10, KEY_STEP = 20, MARGIN = 24, SMALLEST_SCALE = 0.7;
const SPARE_HEIGHT = 90, LEAST_HEIGHT = 420;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Drawing {
  #joint;
  #shapes;
  #editor;
  #cells;
  #paper;
  #file;
  #links = new Map();
  /** The node from which the keys have begun an edge. */
  #joiningFrom;
  #viewport = h("div.graph-viewport");
  #hint = h("p.graph-hint", { id: "graph-keys", role: "status" });

  /** `editor` has `draft`, `selected`, `faultsAt(id)`, `select(id)`, `reveal(id)`, `open(id, edge)` and `remove(id)`. */
  constructor(joint, editor, place, signal) {
    this.#joint = joint;
    this.#shapes = shapesOf(joint);
    this.#editor = editor;
    this.#cells = new joint.dia.Graph();
    this.#paper = this.#makePaper();
    fill(place, fill(this.#viewport, this.#paper.el), this.#hint);
    this.#file = new this.#shapes.File().addTo(this.#cells);
    fill(this.#view(this.#file.id).findNode("content"), h("div.graph-file", t("editor.file")));
    this.#listenToPointer();
    this.#viewport.addEventListener("keydown", (event) => this.#onKey(event));
    const resizing = new ResizeObserver(() => requestAnimationFrame(() => signal.aborted || this.#fit()));
    resizing.observe(this.#viewport);
    signal.addEventListener("abort", () => {
      resizing.disconnect();
      this.#paper.remove();
    });
    this.show();
  }

  /** Brings the drawing up to date. Nodes keep their elements, and so the focus. */
  show() {
    const { draft } = this.#editor;
    for (const element of this.#cells.getElements()) if (element !== this.#file && !draft.node(element.id)) element.remove();
    draft.nodes.forEach((node) => this.#showNode(node));
    this.#showEdges();
    this.#fit();
    const joining = draft.node(this.#joiningFrom);
    const hint = joining ? t("editor.joining", joining) : t(draft.nodes.length ? "editor.keys" : "editor.begin");
    refill(this.#hint, hint, () => hint);
    this.#hint.classList.toggle("is-joining", Boolean(joining));
    this.#hint.classList.toggle("is-beginning", !draft.nodes.length);
  }

  focus(id) {
    this.#view(id)?.el.focus();
  }

  scrollTo(id) {
    this.#view(id).el.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #view(id) {
    return this.#paper.findViewByModel(id);
  }

  #makePaper() {
    const isNode = (view) => view.model instanceof this.#shapes.Node;
    return new this.#shapes.Paper({
      ...this.#shapes.paperOptions,
      model: this.#cells,
      gridSize: GRID,
      clickThreshold: 3,
      linkPinning: false,
      magnetThreshold: "onleave",
      // A finger on the background scrolls.
      preventDefaultBlankAction: false,
      interactive: (view) => isNode(view) || { linkMove: false, labelMove: false, elementMove: false },
      validateConnection: (source, _from, target, handle) => isNode(target) && target !== source && !handle,
      restrictTranslate: () => {
        const { x, y } = this.#paper.getArea().corner();
        return { x: 0, y: 0, width: x, height: y };
      },
    });
  }

  #showNode(node) {
    const element = this.#cells.getCell(node.id) ?? new this.#shapes.Node({ id: node.id }).addTo(this.#cells);
    const view = this.#view(node.id);
    // A reply from the server may come while a node is being dragged.
    if (element.get("placed") !== String(node.position)) element.position(...node.position).set("placed", String(node.position));
    const faults = this.#editor.faultsAt(node.id).map(({ text }) => text);
    const task = node.optional ? t("editor.optionalTask", { task: taskTitle(node.task) }) : taskTitle(node.task);
    refill(view.findNode("content"), [node.name, task, faults], () => [
      h("div.graph-node", { class: faults.length > 0 && "has-fault", "data-optional": Boolean(node.optional) }, h("strong.clipped", node.name), h("small.clipped", task)),
      faults.length > 0 && h("p.graph-fault", faults[0]),
    ]);
    view.el.dataset.node = node.name;
    view.el.setAttribute("aria-label", [node.name, task, ...faults].join(". "));
    view.el.setAttribute("aria-describedby", this.#hint.id);
    view.el.setAttribute("aria-pressed", node.id === this.#editor.selected);
  }

  #showEdges() {
    const { draft } = this.#editor;
    const first = draft.nodes.filter(({ id }) => !draft.edgesInto(id).length);
    const heights = first.map(({ position }) => position[1]);
    const middle = first.length ? (Math.min(...heights) + Math.max(...heights)) / 2 : 0;
    this.#file.position(0, middle + (NODE_SIZE.height - FILE_SIZE.height) / 2);
    // Lanes are in the order of their sources from the top, so that edges into one node do not cross.
    const heightOf = ({ from }) => draft.node(from).position[1];
    const withLanes = (into) => into.sort((a, b) => heightOf(a) - heightOf(b)).map((edge, n) => ({ ...edge, lane: n - (into.length - 1) / 2 }));
    const edges = [...first.map(({ id }) => ({ from: this.#file.id, to: id })), ...draft.nodes.flatMap(({ id }) => withLanes(draft.edgesInto(id)))];
    const wanted = new Map(edges.map((edge) => [JSON.stringify(edge), edge]));
    for (const [key, link] of this.#links) {
      if (wanted.has(key)) continue;
      link.remove();
      this.#links.delete(key);
    }
    for (const [key, edge] of wanted) if (!this.#links.has(key)) this.#links.set(key, this.#addLink(edge));
  }

  #addLink(edge) {
    const kind = !edge.id ? "file" : edge.when ? "waits" : "feeds";
    const label = edge.when && conditionText(this.#editor.draft.node(edge.from).task, edge.when);
    const link = this.#shapes.edge(kind, label, edge.lane).set({ source: { id: edge.from }, target: { id: edge.to }, edge });
    return link.addTo(this.#cells);
  }

  /** A wide graph is shrunk while it stays readable, and then scrolls. There is always room to drag a node into. */
  #fit() {
    const { x, y } = this.#cells.getCellsBBox(this.#cells.getElements()).corner();
    const room = this.#viewport.clientWidth;
    const scale = Math.min(Math.max((room - 2 * MARGIN) / x, SMALLEST_SCALE), 1);
    this.#paper.scale(scale);
    this.#paper.translate(MARGIN, MARGIN);
    this.#paper.setDimensions(Math.max(room, Math.floor(x * scale) + 2 * MARGIN), Math.max(y + SPARE_HEIGHT, LEAST_HEIGHT) * scale);
  }

  #listenToPointer() {
    const editor = this.#editor;
    const { draft } = editor;
    const { dia, linkTools } = this.#joint;
    this.#paper.on({
      "element:pointerdown": ({ model, el }) => {
        if (!draft.node(model.id)) return;
        editor.select(model.id);
        el.focus({ preventScroll: true, focusVisible: false });
      },
      "element:pointerup": ({ model }) => {
        const { x, y } = model.position();
        if (draft.node(model.id) && model.get("placed") !== String([x, y])) draft.set(model.id, "position", [Math.round(x), Math.round(y)]);
      },
      "element:pointerclick": ({ model }) => draft.node(model.id) && editor.reveal(model.id),
      "element:pointerdblclick": ({ model }) => draft.node(model.id) && editor.open(model.id),
      "link:connect": ({ model }) => {
        const from = model.source().id;
        const to = model.target().id;
        // The draft's own edge takes its place.
        model.remove();
        editor.open(to, draft.join(from, to));
      },
      "link:pointerclick": ({ model }) => model.has("edge") && editor.open(model.get("edge").to, model.get("edge").id),
      "link:mouseenter": (view) => {
        const id = view.model.get("edge")?.id;
        if (id) view.addTools(new dia.ToolsView({ tools: [new linkTools.Remove({ distance: 30, scale: 1.3, action: () => draft.part(id) })] }));
      },
      "link:mouseleave": (view) => view.removeTools(),
    });
  }

  #onKey(event) {
    const { draft } = this.#editor;
    const node = draft.node(event.target.getAttribute("model-id"));
    if (!node || event.ctrlKey || event.metaKey || event.altKey) return;
    const { key } = event;
    if (key in ARROWS) draft.set(node.id, "position", node.position.map((at, axis) => Math.max(at + ARROWS[key][axis] * KEY_STEP, 0)));
    else if (key === "Delete" || key === "Backspace") this.#editor.remove(node.id);
    else if (key === "j" || key === "J") this.#beginEdge(node.id);
    else if (key === "Escape") this.#beginEdge(undefined);
    else if (key === "Enter" || key === " ") this.#open(node.id);
    else return;
    event.preventDefault();
  }

  #beginEdge(id) {
    this.#joiningFrom = id;
    this.show();
  }

  /** Ends the edge that the keys have begun, if there is one, at this node. */
  #open(id) {
    const { draft } = this.#editor;
    const from = this.#joiningFrom;
    this.#joiningFrom = undefined;
    this.#editor.open(id, draft.node(from) && from !== id && draft.join(from, id));
  }
}
