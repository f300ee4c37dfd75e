// Starting jobs, and the list of them.

import { get, query, site } from "../api.js";
import { fill, h } from "../dom.js";
import { empty, field, table } from "../parts.js";
import { moment, t } from "../words.js";
import { everySecond, frame, graphTitle, hasEnded, jobLink, readyTitle, refill, SECTION, size, statusBadge } from "./common.js";
import { isShadowed } from "./graphs.js";
import { upload, uploadList } from "./uploads.js";

const PAGE = `${SECTION}/jobs`, LENGTH = 25;
// Jobs also come from colleagues and watched folders, so a list with nothing under way is still read now and then.
const IDLE_ROUNDS = 5;

export async function jobsPage({ values, signal }) {
  const read = () => get("/api/jobs", { older: values.older, limit: LENGTH });
  const [graphs, first] = await Promise.all([get("/api/graphs"), read()]);
  const list = h("div");
  const pager = h("nav.toolbar.pager", { "aria-label": t("pages") });
  let rows = new Map();
  let isBusy;

  function show({ jobs, older }) {
    isBusy = !jobs.every(hasEnded);
    rows = new Map(jobs.map((job) => [job.id, rows.get(job.id) ?? jobRow(job)]));
    for (const job of jobs) rows.get(job.id).show(job);
    const focused = document.activeElement;
    const headings = [[t("jobs.file")], [t("jobs.graph")], [t("jobs.status")], [t("jobs.submitted")]];
    refill(list, [...rows.keys()], () => (jobs.length ? table(headings, [...rows.values()].map(({ element }) => element)) : empty(t("jobs.none"), t("jobs.noneAdvice"))));
    if (list.contains(focused)) focused.focus({ preventScroll: true });
    refill(pager, older, () => [
      h("span.spacer"),
      values.older && h("a.button", { href: PAGE }, t("jobs.newest")),
      older && h("a.button", { href: PAGE + query({ older }) }, t("jobs.older")),
    ]);
  }

  // While the server is away, the console's banner says so.
  const refresh = () => read().then(show, () => {});
  let rounds = 0;
  everySecond(() => (isBusy || ++rounds % IDLE_ROUNDS === 0) && refresh(), signal);
  show(first);
  return [frame("jobs"), uploadForm(graphs, values.graph, refresh, signal), list, pager];
}

function uploadForm({ saved, ready }, chosen, refresh, signal) {
  const option = ([value, text]) => h("option", { value, selected: value === (chosen ?? saved[0]?.name ?? "preview") }, text);
  const group = (label, options) => options.length > 0 && h("optgroup", { label }, options.map(option));
  const graph = h(
    "select",
    { name: "graph" },
    group(t("editor.savedGraphs"), saved.map(({ name }) => [name, name])),
    group(t("editor.readyGraphs"), ready.filter((own) => !isShadowed(own, saved)).map(({ name }) => [name, readyTitle(name)])),
  );
  const clips = h("input", { type: "file", multiple: true, required: true });

  function onsubmit(event) {
    event.preventDefault();
    const files = [...clips.files];
    clips.value = "";
    for (const file of files) {
      upload(file, graph.value).then((job) => {
        if (!job || signal.aborted) return;
        // With one clip and nothing else in hand, its job is what the officer wants next.
        if (files.length === 1 && !uploadList().firstChild && !clips.value) location.hash = jobLink(job.id);
        else refresh();
      });
    }
  }

  const label = t("jobs.clips", { limit: size(site.limits.video_bytes) });
  return h("section.card", h("form.upload", { onsubmit }, field(t("jobs.graph"), graph), field(label, clips), h("button.primary", t("jobs.start"))), uploadList());
}

function jobRow(job) {
  const status = h("div.job-state");
  const element = h(
    "tr.opens",
    h("td.names", h("a.who", { href: jobLink(job.id) }, h("strong", job.name))),
    h("td.names", graphTitle(job)),
    h("td", status),
    h("td.names", h("span.time", moment(job.submitted)), h("small", job.submitted_by)),
  );
  const show = (now) => fill(status, statusBadge(now), now.status === "running" && h("progress", { max: 1, value: now.share_done, "aria-label": job.name }));
  return { element, show };
}
