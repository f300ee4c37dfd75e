// Sending clips, one after another. They go on while other pages of the console are looked at.

import { Failure, query, site } from "../api.js";
import { fill, h } from "../dom.js";
import { t } from "../words.js";
import { jobLink, size } from "./common.js";

const list = h("ul.rows.uploads");
let owner;
let queue = Promise.resolve();
let unsent = 0;

addEventListener("beforeunload", (event) => unsent && event.preventDefault());

/** A row for each clip that is being sent, or of which there is something to say. Another login does not see them. */
export function uploadList() {
  if (owner !== site.account.name) fill(list);
  owner = site.account.name;
  return list;
}

/** Resolves to the job if it is a new one. Otherwise the clip's row says what became of it. */
export function upload(file, graph) {
  const stopping = new AbortController();
  const sender = site.account.name;
  const bar = h("progress", { max: 1, value: 0, "aria-label": file.name });
  const state = h("small", t("jobs.upload.queued"));
  const stop = h("button.plain", { onclick: () => (stopping.abort(), row.remove()) }, t("cancel"));
  const row = h("li", h("div", h("span.clipped", file.name), bar, state), stop);
  list.append(row);

  function showProgress({ loaded }) {
    bar.value = loaded / (file.size || 1);
    fill(state, t("jobs.upload.sent", { sent: size(loaded), all: size(file.size) }));
  }

  function say(...outcome) {
    bar.remove();
    fill(state, outcome).role = "alert";
    fill(stop, t("close"));
  }

  async function take() {
    try {
      if (stopping.signal.aborted || sender !== site.account.name) return;
      if (file.size > site.limits.video_bytes) throw new Error(t("jobs.upload.tooLarge", { limit: size(site.limits.video_bytes) }));
      const { job, isNew } = await send(`/api/jobs${query({ graph, name: file.name })}`, file, showProgress, stopping.signal);
      if (!isNew) return say(t("jobs.upload.again"), " ", h("a", { href: jobLink(job.id) }, t("jobs.upload.openJob")));
      row.remove();
      return job;
    } catch (failure) {
      say(h("span.failed", failure.message));
    } finally {
      unsent--;
    }
  }

  unsent++;
  return (queue = queue.then(take));
}

/** `fetch` cannot tell how much of a file has gone. */
function send(path, file, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", path);
    request.responseType = "json";
    request.upload.onprogress = onProgress;
    request.onloadend = () => {
      const { status, response } = request;
      if (status === 200 || status === 202) resolve({ job: response, isNew: status === 202 });
      else reject(new Failure(status, response ?? {}));
    };
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}
