import { call, errorText, get, query, site } from "../api.js";
import { fill, h } from "../dom.js";
import { empty, field, heading, select, table } from "../parts.js";
import { language, offset, say, score, t, timecode } from "../words.js";

const PAGE = "#/screening", ASKING_EVERY = 700, FORMATS = { html: "HTML", csv: "CSV", vtt: "WebVTT", json: "JSON" };

export async function screeningPage({ parts: [id], signal }) {
  const title = heading(t("screening.title"), h("p.quiet", t("screening.hint")));
  if (id) return [h("a.back", { href: PAGE }, `← ${t("screening.another")}`), title, await follow(`/api/screenings/${encodeURIComponent(id)}`, signal)];
  const [everyList, earlier] = await Promise.all([get("/api/watchlists"), get("/api/screenings")]);
  const lists = everyList.filter(({ entries }) => entries);
  if (!lists.length) return [title, empty(t("screening.noList"), t("screening.noListAdvice"), h("a.button", { href: "#/watchlists" }, t("nav.watchlists"))), recent(earlier)];

  const [watchlist, video] = [select("watchlist", lists.map(({ id, name }) => [id, name])), h("input", { type: "file", required: true })];
  const [start, problem] = [h("button.primary", t("screening.start")), h("p.problem", { role: "alert" })];
  async function onsubmit(event) {
    event.preventDefault();
    const [file] = video.files;
    if (file.size > site.limits.video_bytes) return fill(problem, limit);
    fill(start, t("screening.sending")).disabled = true;
    try {
      const job = await call("POST", `/api/screenings${query({ watchlist: watchlist.value, name: file.name })}`, file);
      if (!signal.aborted) location.hash = `${PAGE}/${job.id}`;
    } catch (failure) {
      fill(problem, failure.message);
      fill(start, t("screening.start")).disabled = false;
    }
  }
  const limit = t("screening.limit", { gigabytes: site.limits.video_bytes / 1e9 });
  return [title, h("form.card.narrow", { onsubmit }, field(t("lists.list"), watchlist), field(t("screening.video"), video, limit), problem, h("div", start)), recent(earlier)];
}

function recent(screenings) {
  const state = ({ finished, failure }) => t(failure ? "screening.state.failed" : finished ? "screening.state.finished" : "screening.state.working");
  const line = (own) => h("li", h("a", { href: `${PAGE}/${own.id}` }, h("span.clipped", own.name), h("small", state(own))));
  return screenings.length > 0 && h("section.card.narrow", h("h2", t("screening.recent")), h("ul.rows.screenings", screenings.map(line)));
}

async function follow(path, signal) {
  const [body, bar] = [h("div"), h("progress", { max: 1, "aria-label": t("screening.title") })];
  const stop = h("button", { onclick: () => call("DELETE", path).finally(() => location.replace(PAGE)) }, t("cancel"));
  const waiting = h("div.card.narrow", h("p", t("screening.working")), bar, h("div", stop));
  const again = () => setTimeout(() => signal.aborted || get(path).then(show, failed), ASKING_EVERY);
  const failed = (failure) => (failure.status ? fill(body, empty(t("failed.title"), failure.message)) : again());

  function show(state) {
    bar.value = state.share_done;
    if (state.finished) return fill(body, result(state, path));
    if (!body.firstChild) fill(body, waiting);
    again();
  }

  show(await get(path));
  return body;
}

function result({ name, failure, damaged, seconds, appearances }, path) {
  const cause = failure && errorText(failure.code);
  if (failure && !appearances.length) return empty(t("screening.failed", { name }), cause);
  const save = ([format, label]) => h("a.button", { href: `${path}/report${query({ format, language })}`, download: true }, label);
  const face = (src) => h("img.crop", { src, alt: "" });
  const row = (own) => h(
    "tr",
    h("td", h("div.strip", face(own.thumbnail), face(own.enrolled))),
    h("td.names", h("strong", own.name), own.track && h("small", say(own.track))),
    h("td.time", timecode(own.start)),
    h("td.time", timecode(own.end)),
    h("td.number", score(own.score)),
  );
  const lane = (own) => h("div.lane", own.map(({ start, end }) => h("span", { title: timecode(start), "--start": start / seconds, "--length": (end - start) / seconds })));
  const lanes = [...Map.groupBy(appearances, ({ entry }) => entry).values()].map((own) => [h("span.clipped", own[0].name), lane(own)]);
  const headings = [[t("screening.faces")], [t("entry.name")], [t("screening.in")], [t("screening.out")], [t("screening.score"), "number"]];
  return [
    (damaged || failure) && h("p.notice", t("screening.damaged")),
    h(
      "section.card",
      h("div.heading", h("h2.names", name), h("p.quiet", t("screening.found", { n: appearances.length })), h("div.buttons", Object.entries(FORMATS).map(save))),
      seconds > 0 && lanes.length > 0 && h("div.timeline", { "aria-hidden": "true" }, lanes, h("div.scale.quiet", [0, 0.5, 1].map((share) => h("span", offset(share * seconds))))),
    ),
    appearances.length > 0 && table(headings, appearances.map(row)),
  ];
}
