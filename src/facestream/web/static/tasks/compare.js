// Two finished nodes side by side, with what differs between them.

import { get, query } from "../api.js";
import { fill, h } from "../dom.js";
import { empty, field, select, table } from "../parts.js";
import { moment, span, t } from "../words.js";
import { bytesOf, frame, getTasks, graphTitle, jobLink, jobPath, nodePath, parameterLabel, runLink, SECTION, size, taskTitle } from "./common.js";
import { inStep } from "./in-step.js";
import { outputView } from "./outputs.js";
import { valueText } from "./parameters.js";

const JOBS_OFFERED = 100;
const NOT_PARAMETERS = ["task", "optional", "position"];

/** `left` and `right` are jobs' ids. Whatever is left out of them, `leftNode` and `rightNode` is chosen by the page. */
export const compareLink = (chosen) => `${SECTION}/compare${query(chosen)}`;
const comparableNodes = (job) => Object.keys(job.graph.nodes).filter((name) => job.nodes[name].status === "done" && job.nodes[name].outputs.length);

const sidesOf = (job) => comparableNodes(job).map((name) => ({ job, name, node: job.graph.nodes[name], state: job.nodes[name] }));

export async function comparePage({ values }) {
  const ids = [values.left, values.right].filter(Boolean);
  const [tasks, { jobs: latest }, ...named] = await Promise.all([getTasks(), get("/api/jobs", { limit: JOBS_OFFERED }), ...ids.map((id) => get(jobPath(id)))]);
  const jobs = [...new Map([...latest, ...named].map((job) => [job.id, job])).values()].filter((job) => comparableNodes(job).length);
  const all = jobs.flatMap(sidesOf);
  if (all.length < 2) return [frame("compare"), empty(t("compare.none"), t("compare.noneAdvice"), runLink("compare"))];
  const left = best(all, (own) => [own.job.id === values.left, own.name === values.leftNode, own.state.kind === "video"]);
  const right = best(all, (own) => [
    own.job.id === values.right,
    own.job.id === values.right && own.name === values.rightNode,
    own !== left,
    own.node.task === left.node.task,
    own.job === left.job,
    own.job.name === left.job.name,
  ]);
  const chosen = { left: left.job.id, leftNode: left.name, right: right.job.id, rightNode: right.name };
  const sides = h("div.versus", sideCard("left", left, jobs, chosen), sideCard("right", right, jobs, chosen));
  const players = [...sides.querySelectorAll(".player")];
  if (players.length === 1) players[0].controls = true;
  return [frame("compare"), sides, players.length === 2 && inStep(players), differences([left, right], tasks), h("small", t("compare.scoreAbout"))];
}

/** The first of those that meet the most wanted of `wishes`, which gives a yes or no for each. */
function best(sides, wishes) {
  const rank = (side) => wishes(side).reduce((sum, isMet) => 2 * sum + isMet, 0);
  return sides.reduce((first, side) => (rank(side) > rank(first) ? side : first));
}

function sideCard(side, { job, name }, jobs, chosen) {
  const go = (changed) => location.replace(compareLink({ ...chosen, ...changed }));
  const jobText = (own) => [own.id, `${own.name} · ${graphTitle(own)} · ${moment(own.submitted)}`];
  const nodeText = (own) => [own.name, `${own.name} · ${taskTitle(own.node.task)}`];
  const jobChooser = select(side, jobs.map(jobText), job.id, { id: `${side}-job`, onchange: ({ target }) => go({ [side]: target.value }) });
  const nodeChooser = select(`${side}Node`, sidesOf(job).map(nodeText), name, { id: `${side}-node`, onchange: ({ target }) => go({ [`${side}Node`]: target.value }) });
  const choosers = h("div.choosers", field(t(`compare.${side}Job`), jobChooser), field(t(`compare.${side}Node`), nodeChooser));
  return h("section.card", choosers, h("div.node-outputs", outputView(job, name, false)));
}

function differences(sides, tasks) {
  const row = (label, cells) => h("tr", h("td.quiet", label), cells.map((cell) => h("td.names", cell)));
  const ifDiffering = (label, texts) => texts[0] !== texts[1] && row(label, texts);
  const [leftBytes, rightBytes] = sides.map(({ state }) => bytesOf(state));
  const share = leftBytes > 0 && h("small", t("compare.share", { n: Math.round((100 * rightBytes) / leftBytes) }));
  const inputOf = ({ job, name }) => job.graph.edges.find(({ to, when }) => to === name && !when)?.from ?? t("editor.file");
  const parameters = parameterTexts(sides, tasks).map(([label, texts]) => ifDiffering(label, texts)).filter(Boolean);
  const rows = [
    sides[0].job !== sides[1].job && row(t("jobs.file"), sides.map(({ job }) => h("a", { href: jobLink(job.id) }, job.name))),
    ifDiffering(t("compare.task"), sides.map(({ node }) => taskTitle(node.task))),
    ifDiffering(t("compare.input"), sides.map(inputOf)),
    ...(parameters.length ? parameters : [row(t("compare.parameters"), sides.map(() => t("compare.same")))]),
    row(t("compare.size"), [h("strong", size(leftBytes)), [h("strong", size(rightBytes)), share]]),
    row(t("compare.time"), sides.map(({ state }) => h("strong", span(state.seconds ?? 0)))),
    row(t("compare.score"), sides.map(scoreCell)),
  ];
  const headings = [[h("span.unseen", t("compare.parameters"))], ...sides.map(({ name }) => [name])];
  return h("div.differences", table(headings, rows.filter(Boolean)));
}

/** For each parameter that either node has, its label and its value on each side, defaults included. */
function parameterTexts(sides, tasks) {
  const found = new Map();
  sides.forEach(({ node }, side) => {
    const schemas = tasks.get(node.task)?.schema.properties ?? {};
    for (const name of new Set([...Object.keys(schemas), ...Object.keys(node)])) {
      if (NOT_PARAMETERS.includes(name)) continue;
      if (!found.has(name)) found.set(name, [parameterLabel(node.task, name, schemas[name]), ["—", "—"]]);
      found.get(name)[1][side] = valueText(node.task, name, node[name] ?? schemas[name]?.default);
    }
  });
  return [...found.values()];
}

function scoreCell({ job, name }) {
  const cell = h("span.quality", h("span.quiet", t("compare.scoring")));
  const show = ({ score }) => fill(cell, score === null ? h("span.quiet", t("compare.noScore")) : h("strong", score.toFixed(3)));
  get(`${nodePath(job, name)}/score`).then(show, (failure) => fill(cell, h("span.failed", failure.message)));
  return cell;
}
