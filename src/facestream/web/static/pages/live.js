import { errorText, get, site } from "../api.js";
import { fill, h, paced, reconcile } from "../dom.js";
import { badge, crop, crossingCount, empty, heading, personId, personLink, ruleNames, state } from "../parts.js";
import { socket } from "../socket.js";
import { clock, moment, number, shortDay, span, t } from "../words.js";
import { alertCause, alertTitle, knownPicture } from "./alerts.js";

const CAMERAS_EVERY = 3000, ARRIVALS_EVERY = 300;
const TROUBLED = ["down", "silent", "behind", "ahead"];

export async function livePage({ signal }) {
  const [arrivals, waiting, cameras] = [h("ul.arrivals"), h("ul.rows"), h("ul.rows.cameras")];
  const [nobody, summary, noCamera, said] = [h("div"), h("div"), h("div"), h("p.unseen", { role: "status" })];
  const pause = h("button", { "aria-pressed": "false", onclick: togglePause }, t("live.pause"));
  const alarms = h("ul.alarms", { "aria-live": "assertive" });
  const toCheck = h("div");
  let announced;

  async function readLive() {
    const live = await get("/api/live");
    const isPaused = pause.ariaPressed === "true";
    if (!isPaused) reconcile(arrivals, live.arrivals, arrival);
    fill(nobody, !arrivals.children.length && empty(t("live.empty"), t("live.emptyAdvice")));
    reconcile(alarms, live.alerts, alarm);
    reconcile(waiting, live.unreviewed, unreviewed);
    const all = { href: "#/people?show=unreviewed" };
    const summaries = live.total_unreviewed ? [live.total_unreviewed] : [0];
    reconcile(summary, summaries, (n) => (n ? h("a.more", all, t("live.allUnreviewed", { n })) : h("p.quiet", t("live.noneWaiting"))));
    const checks = live.total_to_check ? [live.total_to_check] : [];
    reconcile(toCheck, checks, (n) => h("a.more", { href: "#/people?show=to_check" }, `${t("check.count", { n })} →`));
    const newest = live.arrivals.find((own) => own.newly_flagged);
    if (newest && announced !== undefined && newest.person !== announced) fill(said, t("live.announce", { camera: newest.camera, rules: ruleNames(newest.rules) }));
    announced = newest?.person ?? null;
  }

  async function readCameras() {
    const all = await get("/api/cameras");
    all.sort((one, other) => TROUBLED.includes(other.state) - TROUBLED.includes(one.state));
    fill(cameras, all.map(camera));
    fill(noCamera, !all.length && h("p.quiet", t("live.noCamera")));
  }

  function togglePause() {
    const isPaused = pause.ariaPressed !== "true";
    pause.ariaPressed = String(isPaused);
    fill(pause, t(isPaused ? "live.resume" : "live.pause"));
    refresh();
  }

  const [refresh, refreshCameras] = [paced(readLive, ARRIVALS_EVERY), paced(readCameras, 0)];
  socket.addEventListener("events", refresh, { signal });
  await Promise.all([readLive(), readCameras()]);
  const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : refreshCameras()), CAMERAS_EVERY);
  return [alarms, h(
    "div.live",
    h("section", heading(t("live.title"), h("p.quiet", t("live.hint", { days: site.window_days })), pause), arrivals, nobody, said),
    h(
      "aside",
      h("section.card", h("h2", t("live.waiting")), waiting, summary, toCheck),
      h("section.card", h("h2", t("live.cameras")), cameras, noCamera),
    ),
  )];
}

function alarm(alert) {
  return h("li", h(
    "a.alarm",
    { href: "#/alerts" },
    h("div.strip", knownPicture(alert), crop(alert.sighting, "", "eager")),
    h(
      "span",
      h(alert.entry ? "strong.clipped" : "strong", alertTitle(alert)),
      h("small.clipped", alertCause(alert)),
      h("small.clipped", `${alert.camera} · ${clock(alert.start)}`),
      alert.instruction && h("span.instruction", { title: alert.instruction }, alert.instruction),
    ),
  ));
}

function arrival(seen) {
  const isNews = seen.newly_flagged && !seen.mark;
  return h("li", h(
    "a.arrival",
    { href: personLink(seen.person), class: isNews ? "news" : seen.flagged && "flagged" },
    crop(seen.crop, "", "eager"),
    isNews ? badge("flagged", t("state.newlyFlagged")) : state(seen),
    h("strong", crossingCount(seen)),
    seen.flagged && h("span.clipped", { title: ruleNames(seen.rules) }, ruleNames(seen.rules)),
    h("span.clipped", { title: seen.camera }, seen.direction && `${t(`going.${seen.direction}`)} · `, seen.camera),
    h("time", { datetime: seen.start }, `${shortDay(seen.start)} ${clock(seen.start)}`),
  ));
}

function unreviewed(person) {
  return h("li", h(
    "a",
    { href: personLink(person.person) },
    crop(person.crop, "", "eager"),
    h("span", personId(person.person), h("small.clipped", ruleNames(person.rules)), h("small", t("lastSeenAt", { time: moment(person.last_seen) }))),
    h("strong.count", { title: crossingCount(person) }, number(person.entries || person.crossings)),
  ));
}

function camera(own) {
  const values = { lag: span(Math.abs(own.lag_seconds ?? 0)), silence: span(own.silence_seconds), time: own.last_frame && moment(own.last_frame), problem: errorText(own.problem_code) };
  return h(
    "li",
    h(`span.dot.${own.state}`),
    h("span", h("strong.clipped", { title: own.name }, own.name), h("small", t(`camera.${own.state}`, values)), own.frames_shed > 0 && h("small", t("camera.shed", { n: own.frames_shed }))),
  );
}
