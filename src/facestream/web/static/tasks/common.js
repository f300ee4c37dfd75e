// Addresses, words and pieces that the section's pages share.

import { get, query } from "../api.js";
import { fill, h } from "../dom.js";
import { badge, heading } from "../parts.js";
import { has, t } from "../words.js";

const ASKING_EVERY = 1000;

export const SECTION = "#/tasks";
export const graphLink = (name) => `${SECTION}/graphs/${encodeURIComponent(name)}`;
export const jobLink = (id) => `${SECTION}/jobs/${encodeURIComponent(id)}`;
export const graphPath = (name) => `/api/graphs/${encodeURIComponent(name)}`;
export const jobPath = (id) => `/api/jobs/${encodeURIComponent(id)}`;
export const nodePath = (job, node) => `${jobPath(job.id)}/nodes/${encodeURIComponent(node)}`;
export const outputPath = (job, output) => `${jobPath(job.id)}/outputs/${output.path.split("/").map(encodeURIComponent).join("/")}`;

export const runLink = (graph) => h("a.button", { href: `${SECTION}/jobs${query({ graph })}` }, t("editor.run"));
export const downloadLink = (graph) => h("a.button", { href: `${graphPath(graph)}/toml`, download: true }, t("editor.download"));

export function frame(current) {
  const tab = (name, text) => h("a", { href: `${SECTION}/${name}`, "aria-current": name === current && "page" }, text);
  return [
    heading(t("nav.tasks"), h("p.quiet", t("jobs.hint"))),
    h("nav.tabs", { "aria-label": t("nav.tasks") }, tab("jobs", t("jobs.title")), tab("graphs", t("editor.graphs")), tab("compare", t("compare.title"))),
  ];
}

/** A task that a package adds has no words here, so it is shown in its own. */
export const wordsOr = (code, otherwise) => (has(code) ? t(code) : otherwise);
export const taskTitle = (task) => wordsOr(`task.${task}`, task);
export const taskAbout = ({ name, schema }) => wordsOr(`task.${name}.about`, schema.description);
export const parameterLabel = (task, name, schema) => wordsOr(`task.${task}.${name}`, schema?.title ?? name);
export const choiceLabel = (task, name, choice) => wordsOr(`task.${task}.${name}.is.${choice}`, String(choice));
export const readyTitle = (name) => wordsOr(`graph.ready.${name}`, name);
export const answerText = (task, answer) => wordsOr(`task.${task}.answer.${answer}`, answer);

/** `task` is that of the edge's source. */
export function conditionText(task, when) {
  if (!when) return t("editor.when.feeds");
  return when === "done" ? t("editor.when.done") : t("editor.when.answer", { answer: answerText(task, when) });
}

/** The installed tasks, by name. */
export const getTasks = async () => new Map((await get("/api/tasks")).map((task) => [task.name, task]));

export const graphTitle = (job) => (job.graph_version ? t("jobs.graphVersion", { name: job.graph_name, n: job.graph_version }) : readyTitle(job.graph_name));
export const hasEnded = ({ status }) => status !== "waiting" && status !== "running";
export const statusBadge = ({ status }) => badge(`job-${status}`, t(`job.status.${status}`));
export const bytesOf = (state) => state.outputs.reduce((sum, { bytes }) => sum + bytes, 0);

export { size } from "../words.js";

/** Fills `element` only if `shown` differs from last time, so that its focus and its playing media are left alone. */
export function refill(element, shown, render) {
  const shows = JSON.stringify(shown);
  if (element.filledWith !== shows) fill(element, render()).filledWith = shows;
  return element;
}

/** Calls `round` once a second, never twice at once, until the page is left. */
export function everySecond(round, signal) {
  const next = () => setTimeout(() => signal.aborted || Promise.resolve(round()).finally(next), ASKING_EVERY);
  next();
}
