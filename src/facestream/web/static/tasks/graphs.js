// The saved graphs, and the ready ones to start from.

import { atVersion, call, get } from "../api.js";
import { ask } from "../dialog.js";
import { fill, h } from "../dom.js";
import { empty, table, toast } from "../parts.js";
import { moment, say, t } from "../words.js";
import { downloadLink, frame, graphLink, graphPath, readyTitle, runLink, SECTION, taskTitle, wordsOr } from "./common.js";

const MOST_FILE_BYTES = 100_000;

const taskBadges = ({ nodes }) => h("div.task-badges", [...new Set(Object.values(nodes).map(({ task }) => task))].map((task) => h("span.badge", taskTitle(task))));

export async function graphsPage({ memory, reload, signal }) {
  const { saved, ready } = await get("/api/graphs");
  const problem = h("p.problem.of-page", { role: "alert" });
  const chooser = h("input", { type: "file", accept: ".toml", hidden: true, onchange: open });

  async function open() {
    const [file] = chooser.files;
    try {
      const graph = await readGraphFile(file);
      if (signal.aborted) return;
      memory.opened = { name: file.name.replace(/\.toml$/i, ""), graph };
      location.hash = `${SECTION}/new`;
    } catch (failure) {
      fill(problem, t("editor.notOpened", file), "\n", failure.message);
      chooser.value = "";
    }
  }

  const buttons = h("div.buttons", chooser, h("button", { onclick: () => chooser.click() }, t("editor.openFile")), h("a.button.primary", { href: `${SECTION}/new` }, t("editor.new")));
  const headings = [[t("editor.graphName")], [t("nav.tasks")], [t("editor.lastSaved")], [h("span.unseen", t("actions"))]];
  return [
    frame("graphs"),
    h("div.heading", h("h2", t("editor.savedGraphs")), h("span.spacer"), buttons),
    problem,
    saved.length ? table(headings, saved.map((own) => savedRow(own, reload))) : empty(t("editor.noneSaved"), t("editor.noneSavedAdvice")),
    h("div.heading.later", h("h2", t("editor.readyGraphs")), h("p.quiet", t("editor.readyAdvice"))),
    h("ul.ready-graphs", ready.map((own) => readyCard(own, saved))),
  ];
}

/** The editor can mend any fault but an edge to a node that is not there, which it cannot show. */
async function readGraphFile(file) {
  if (file.size > MOST_FILE_BYTES) throw new Error(t("graph.fault.fileTooLarge", { n: MOST_FILE_BYTES / 1000 }));
  const graph = await call("POST", "/api/graph-files", file);
  const { faults } = await call("POST", "/api/graph-checks", graph);
  const isLoose = ({ from, to }) => !Object.hasOwn(graph.nodes, from) || !Object.hasOwn(graph.nodes, to);
  if (graph.edges.some(isLoose) || faults.some(({ code }) => code === "graph.fault.tooLarge")) throw new Error(faults.map(say).join("\n"));
  return graph;
}

function savedRow(saved, reload) {
  async function act() {
    await call("DELETE", atVersion(graphPath(saved.name), saved.version));
    toast(t("editor.deleted", saved));
    return reload;
  }
  const askToDelete = () => ask({ title: t("editor.deleteTitle", saved), body: h("p", t("editor.deleteAdvice")), verb: t("jobs.delete"), danger: true, act });
  return h(
    "tr.saved-graph",
    h("td.names", h("a", { href: graphLink(saved.name) }, h("strong", saved.name))),
    h("td", taskBadges(saved.graph)),
    h("td.names", h("span.time", moment(saved.saved_at)), h("small", t("editor.versionBy", { n: saved.version, who: saved.saved_by }))),
    h("td", h("div.buttons.row-actions", runLink(saved.name), downloadLink(saved.name), h("button.risky", { onclick: askToDelete }, t("jobs.delete")))),
  );
}

/** A saved graph of the same name would be run in its place. */
export const isShadowed = (ready, saved) => saved.some(({ name }) => name.toLowerCase() === ready.name);

function readyCard(ready, saved) {
  const start = h("a.button", { href: `${SECTION}/new/${encodeURIComponent(ready.name)}` }, t("editor.startFrom"));
  const about = wordsOr(`graph.ready.${ready.name}.about`, "");
  return h("li.card", h("h3", readyTitle(ready.name)), h("p.quiet", about), taskBadges(ready.graph), h("div.buttons", start, !isShadowed(ready, saved) && runLink(ready.name)));
}
