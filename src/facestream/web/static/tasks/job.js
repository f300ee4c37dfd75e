// One job: how far each node is, and what it has made.

import { call, errorText, get, query } from "../api.js";
import { ask } from "../dialog.js";
import { fill, h } from "../dom.js";
import { empty, toast } from "../parts.js";
import { fullMoment, moment, offset, say, span, t } from "../words.js";
import { answerText, conditionText, everySecond, graphTitle, hasEnded, jobPath, refill, SECTION, size, statusBadge, taskTitle } from "./common.js";
import { compareLink } from "./compare.js";
import { downloads, outputView } from "./outputs.js";

export async function jobPage({ signal }, id) {
  const path = jobPath(id);
  let job = await get(path);
  const back = h("a.back", { href: `${SECTION}/jobs` }, `← ${t("jobs.title")}`);
  const status = h("span.job-state", { role: "status" });
  const buttons = h("div.buttons");
  const facts = h("dl.job-facts");
  const bar = h("progress", { max: 1, "aria-label": t("jobs.status") });
  const failure = h("p.problem.of-page");
  const cards = Object.keys(job.graph.nodes).map((name) => nodeCard(job.graph, name));
  const title = h("h1.names", { tabindex: -1 }, job.name);
  const body = h("div", h("div.heading", title, status, h("span.spacer"), buttons), failure, h("section.card", facts, bar), h("ul.job-nodes", cards.map(({ element }) => element)));
  // A reply that was asked for before a button's own is out of date.
  let actions = 0;

  function show(now) {
    job = now;
    refill(status, job.status, () => statusBadge(job));
    refill(facts, [job.media, job.ended, job.expires], () => jobFacts(job));
    Object.assign(bar, { value: job.share_done, hidden: hasEnded(job) });
    fill(failure, job.failure && errorText(job.failure.code));
    const hadFocus = buttons.contains(document.activeElement);
    refill(buttons, hasEnded(job) && job.status, () => jobButtons(job, act));
    if (hadFocus && !buttons.contains(document.activeElement)) title.focus();
    for (const card of cards) card.show(job);
  }

  async function act(action) {
    actions++;
    const now = await call("POST", `${path}/${action}`);
    actions++;
    show(now);
  }

  let isGone = false;
  async function follow() {
    if (hasEnded(job) || isGone) return;
    const before = actions;
    try {
      const now = await get(path);
      if (actions === before) show(now);
    } catch (refusal) {
      // While the server is away, the console's banner says so, and the next round tries again.
      isGone = refusal.status === 403 || refusal.status === 404;
      if (isGone) fill(body, empty(t("failed.missing"), refusal.message));
    }
  }

  show(job);
  everySecond(follow, signal);
  return [back, body];
}

function jobFacts(job) {
  const { media } = job;
  const picture = media?.picture && `${media.picture.width}×${media.picture.height} ${media.picture.codec}`;
  const facts = [
    [t("jobs.graph"), graphTitle(job)],
    [t("jobs.submitted"), `${moment(job.submitted)} · ${job.submitted_by}`],
    media && [t("jobs.file"), [offset(media.seconds), size(media.bytes), picture, media.sound?.codec ?? t("jobs.silent")].filter(Boolean).join(" · ")],
    job.ended && [t("jobs.ended"), moment(job.ended)],
    job.expires && [t("jobs.expires"), fullMoment(job.expires)],
  ];
  return facts.filter(Boolean).map(([term, text]) => h("div", h("dt", term), h("dd", text)));
}

function jobButtons(job, act) {
  const atOnce = (action) => () => act(action).catch((failure) => toast(failure.message));
  if (!hasEnded(job)) return h("button", { onclick: atOnce("cancel") }, t("jobs.cancel"));
  const askToRunAfresh = () => ask({ title: t("jobs.afresh"), body: h("p", t("jobs.afreshAdvice")), verb: t("jobs.afresh"), act: () => act(`retry${query({ afresh: true })}`) });
  async function remove() {
    await call("DELETE", jobPath(job.id));
    location.replace(`${SECTION}/jobs`);
  }
  const askToDelete = () => ask({ title: t("jobs.deleteTitle", job), body: h("p", t("jobs.deleteAdvice")), verb: t("jobs.delete"), danger: true, act: remove });
  return [
    job.status !== "done" && h("button.primary", { onclick: atOnce("retry") }, t("jobs.retry")),
    h("button", { onclick: askToRunAfresh }, t("jobs.afresh")),
    h("button.risky", { onclick: askToDelete }, t("jobs.delete")),
  ];
}

function nodeCard(graph, name) {
  const { task } = graph.nodes[name];
  const edgeText = ({ from, when }) => t("jobs.edge", { name: from, condition: conditionText(graph.nodes[from].task, when) });
  const status = h("span.job-state");
  const bar = h("progress", { max: 1, "aria-label": name });
  const remarks = h("div.node-remarks.optional");
  const outputs = h("div.node-outputs.optional");
  const edges = graph.edges.filter(({ to }) => to === name).map((edge) => h("small", edgeText(edge)));
  const element = h("li.card.job-node", { "data-node": name }, h("div.node-head", h("div", h("h2", name), h("small", taskTitle(task)), edges), status), bar, remarks, outputs);

  function show(job) {
    const state = job.nodes[name];
    const isDone = state.status === "done";
    refill(status, [state.status, state.seconds], () => [state.seconds !== null && isDone && h("small", span(state.seconds)), statusBadge(state)]);
    Object.assign(bar, { value: state.share_done, hidden: state.status !== "running" });
    refill(remarks, [state.answer, state.facts, state.warnings, state.skipped_for, state.failure], () => [
      state.failure && h("p.problem", errorText(state.failure.code)),
      state.skipped_for && h("p.quiet", say(state.skipped_for)),
      state.answer && h("p", h("strong", t("jobs.answer", { answer: answerText(task, state.answer) }))),
      state.facts.map((fact) => h("p", say(fact))),
      state.warnings.map((warning) => h("p.notice", say(warning))),
    ]);
    refill(outputs, [isDone, state.runs, state.outputs], () => isDone && [outputView(job, name), outputButtons(job, name)]);
  }

  return { element, show };
}

function outputButtons(job, name) {
  const buttons = downloads(job, name);
  if (buttons && job.nodes[name].kind !== "report") buttons.append(h("a.button.plain", { href: compareLink({ left: job.id, leftNode: name }) }, t("compare.title")));
  return buttons;
}
