// A graph as it is being edited. Nodes and edges have ids of their own, so that renaming a node changes nothing else.

export const NODE_SIZE = { width: 180, height: 56 };
const FIRST_COLUMN = 150, COLUMN = 370, ROW = 100;
const FEEDING_KINDS = ["video", "audio"];

/** It fires "change" after each edit. */
export class Draft extends EventTarget {
  #lastId = 0;
  #undoable = [];
  #lastField;

  /** `graph` is as the API has it, with no edge to a node that it lacks. `tasks` are the installed ones, by name. */
  constructor(graph, tasks) {
    super();
    this.tasks = tasks;
    this.nodes = Object.entries(graph.nodes).map(([name, { task, optional, position, ...parameters }]) => ({ id: this.#newId(), name, task, optional, position, parameters }));
    this.edges = graph.edges.map(({ from, to, when }) => ({ id: this.#newId(), from: this.named(from).id, to: this.named(to).id, when }));
    if (this.nodes.some(({ position }) => !position || Math.min(...position) < 0)) this.#layOut();
  }

  node(id) {
    return this.nodes.find((node) => node.id === id);
  }

  named(name) {
    return this.nodes.find((node) => node.name === name);
  }

  edgesInto(id) {
    return this.edges.filter(({ to }) => to === id);
  }

  /** As the API takes it. */
  graph() {
    const written = ({ name, task, optional, position, parameters }) => [name, { task, ...(optional && { optional }), position, ...parameters }];
    return {
      nodes: Object.fromEntries(this.nodes.map(written)),
      edges: this.edges.map(({ from, to, when }) => ({ from: this.node(from).name, to: this.node(to).name, ...(when && { when }) })),
    };
  }

  /** Returns the new node's id. */
  add(task) {
    const id = this.#newId();
    let name = task;
    for (let n = 2; this.named(name); n++) name = `${task}-${n}`;
    this.#edit(() => this.nodes.push({ id, name, task, position: this.#placeBelowAll(), parameters: {} }));
    return id;
  }

  remove(id) {
    this.#edit(() => {
      this.nodes = this.nodes.filter((node) => node.id !== id);
      this.edges = this.edges.filter(({ from, to }) => from !== id && to !== id);
    });
  }

  /** Sets a node's name, position or optional flag. */
  set(id, field, value) {
    this.#edit(() => (this.node(id)[field] = value), `${id} ${field}`);
  }

  /** With no value, the task's default applies. */
  setParameter(id, name, value) {
    const { parameters } = this.node(id);
    this.#edit(() => (value === undefined ? delete parameters[name] : (parameters[name] = value)), `${id} parameter ${name}`);
  }

  /** The edge feeds its target if it can, and otherwise only holds it back. Returns its id. */
  join(from, to) {
    const existing = this.edgesInto(to).find((edge) => edge.from === from);
    if (existing) return existing.id;
    const source = this.node(from);
    const target = this.node(to);
    const canFeed = this.givesMedia(from) && this.edgesInto(to).every(({ when }) => when);
    const id = this.#newId();
    this.#edit(() => {
      // Edges read from left to right, so a node that is not yet joined to anything steps to the right of its source.
      const isLoose = !this.edges.some((edge) => edge.from === to || edge.to === to);
      if (isLoose && target.position[0] < source.position[0] + NODE_SIZE.width) target.position = this.#freePlace(source.position[0] + COLUMN, source.position[1]);
      this.edges.push({ id, from, to, when: canFeed ? null : "done" });
    });
    return id;
  }

  givesMedia(id) {
    return FEEDING_KINDS.includes(this.tasks.get(this.node(id).task)?.gives);
  }

  setCondition(id, when) {
    this.#edit(() => (this.edges.find((edge) => edge.id === id).when = when));
  }

  part(id) {
    this.#edit(() => (this.edges = this.edges.filter((edge) => edge.id !== id)));
  }

  tidy() {
    this.#edit(() => this.#layOut());
  }

  get canUndo() {
    return this.#undoable.length > 0;
  }

  undo() {
    if (!this.canUndo) return;
    Object.assign(this, this.#undoable.pop());
    this.#lastField = undefined;
    this.dispatchEvent(new Event("change"));
  }

  /** A run of edits to one `field`, such as the letters of a name, is undone as one. */
  #edit(change, field) {
    if (!field || field !== this.#lastField) this.#undoable.push(structuredClone({ nodes: this.nodes, edges: this.edges }));
    this.#lastField = field;
    change();
    this.dispatchEvent(new Event("change"));
  }

  #newId() {
    return `cell-${++this.#lastId}`;
  }

  /** Level with another branch, a node would seem to be part of it. */
  #placeBelowAll() {
    return [FIRST_COLUMN, Math.max(0, ...this.nodes.map(({ position }) => (position ? position[1] + ROW : 0)))];
  }

  /** The first place at or below this one that no node covers. */
  #freePlace(x, y) {
    const covers = ({ position }) => position && Math.abs(position[0] - x) < NODE_SIZE.width && Math.abs(position[1] - y) < ROW;
    while (this.nodes.some(covers)) y += ROW;
    return [x, y];
  }

  /** Each node goes in the column after its sources, and each branch begins below those before it. */
  #layOut() {
    for (const node of this.nodes) node.position = null;
    const sourcesOf = (node) => this.edgesInto(node.id).map(({ from }) => this.node(from).position);
    let unplaced;
    while ((unplaced = this.nodes.filter(({ position }) => !position)).length) {
      const ready = unplaced.filter((own) => sourcesOf(own).every(Boolean));
      // In a cycle, no node is ready.
      const node = ready.find((own) => sourcesOf(own).length) ?? ready[0] ?? unplaced[0];
      const [last] = sourcesOf(node).filter(Boolean).sort((a, b) => b[0] - a[0]);
      node.position = last ? this.#freePlace(last[0] + COLUMN, last[1]) : this.#placeBelowAll();
    }
  }
}
