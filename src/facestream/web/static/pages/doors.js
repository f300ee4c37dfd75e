// The doors that this server runs, and the attempts at them as they happen.

import { call, errorText, get, may, query } from "../api.js";
import { ask } from "../dialog.js";
import { h, paced, reconcile } from "../dom.js";
import { badge, empty, filter, heading, select, toast } from "../parts.js";
import { socket } from "../socket.js";
import { clock, score, shortDay, t } from "../words.js";
import { kioskCard } from "./kiosks.js";

const PAGE = "#/doors", OUTCOMES = ["opened", "shut", "unfinished"];
const DOORS_EVERY = 2000, ATTEMPTS_EVERY = 300;

export async function doorsPage({ values: { door, outcome, older }, signal, reload }) {
  const [cards, attempts, footer] = [h("ul.doors"), h("ul.rows.attempts"), h("div")];
  const chosen = { door, outcome };
  let doors = [];

  async function readDoors() {
    doors = await get("/api/doors");
    reconcile(cards, doors, (own) => card(own, reload));
  }

  async function readAttempts() {
    const found = await get("/api/door-attempts", { ...chosen, older });
    reconcile(attempts, found.attempts, (own) => row(own, refresh));
    const link = (word, to) => h("a.button", { href: PAGE + query({ ...chosen, older: to }) }, t(word));
    reconcile(footer, [{ older: found.older, isEmpty: !found.attempts.length }], (own) => (own.isEmpty
      ? empty(t("doors.noAttempt"), t("doors.noAttemptAdvice"))
      : h("nav.toolbar.pager", { "aria-label": t("pages") }, h("span.spacer"), older && link("audit.newest"), own.older && link("audit.older", own.older))));
  }

  const [refresh, refreshDoors] = [paced(readAttempts, ATTEMPTS_EVERY), paced(readDoors, 0)];
  socket.addEventListener("events", ({ detail }) => (detail.missed || detail.events.some(({ type }) => ["door", "erased"].includes(type))) && refresh(), { signal });
  await Promise.all([readDoors(), readAttempts()]);
  const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : refreshDoors()), DOORS_EVERY);

  const names = [...new Set([...doors.map(({ name }) => name), ...(door ? [door] : [])])];
  return [
    heading(t("nav.doors"), h("p.quiet", t(doors.length ? "doors.hint" : "doors.elsewhere"))),
    cards,
    h(
      "div.toolbar",
      filter(PAGE, chosen, t("doors.door"), select("door", [["", t("doors.all")], ...names.map((name) => [name, name])], door ?? "")),
      filter(PAGE, chosen, t("doors.outcome"), select("outcome", [["", t("doors.all")], ...OUTCOMES.map((own) => [own, t(`door.outcome.${own}`)])], outcome ?? "")),
    ),
    attempts,
    footer,
  ];
}

function card(door, reload) {
  const open = h("button", { onclick: () => openByHand(door) }, t("doors.open"));
  return h(
    "li.card.door",
    h("div.heading", h("h2.names", door.name), badge(door.problems.length ? "flagged" : "level-fine", t(door.problems.length ? "doors.broken" : "doors.working")), h("span.spacer"), may("officer") && open),
    door.problems.map(({ code }) => h("p.problem", errorText(code))),
    !door.liveness && h("p.notice", t("doors.noLiveness")),
    h("small", door.kiosk ? t("doors.kiosk") : t("doors.camera", door), " · ", t("doors.lists", { lists: door.lists.join(", "), n: door.listings })),
    door.threshold !== null && h("small", t("search.needs", { threshold: score(door.threshold) })),
    door.kiosk && may("admin") && kioskCard(door, reload),
  );
}

function openByHand({ name }) {
  ask({
    title: t("doors.openTitle", { name }),
    body: h("p", t("doors.openText")),
    verb: t("doors.open"),
    act: () => call("POST", `/api/doors/${encodeURIComponent(name)}/open`).then(() => toast(t("doors.opened", { name }))),
  });
}

function erase(attempt, refresh) {
  ask({
    title: t("doors.eraseTitle"),
    body: [h("div.strip", face(attempt)), h("p", t("doors.eraseText"))],
    verb: t("erase.verb"),
    danger: true,
    act: () => call("DELETE", `/api/door-attempts/${attempt.id}`).then(() => refresh),
  });
}

const face = ({ id, has_face }) => (has_face ? h("img.crop", { src: `/api/door-attempts/${id}/crop`, alt: "", width: 144, height: 144 }) : h("div.crop"));

function row(attempt, refresh) {
  const { cause, fault } = attempt;
  const who = attempt.by ? t("doors.byHand", attempt) : attempt.name ?? t(attempt.entry ? "doors.removed" : "doors.nobody", attempt);
  return h(
    "li.attempt",
    face(attempt),
    h(
      "span",
      h("div.identity", badge(`door-${attempt.outcome}`, t(`door.outcome.${attempt.outcome}`)), h("strong.names", who)),
      cause && h("p", t(`door.cause.${cause}`), " ", fault && errorText(fault)),
      cause === "not_live" && h("small", attempt.liveness.map((reason) => t(`liveness.${reason}`)).join(" ")),
      attempt.paused_until && h("p.failed", t("doors.pausedUntil", { time: clock(attempt.paused_until) })),
      h("small", [attempt.door, `${shortDay(attempt.time)} ${clock(attempt.time)}`, attempt.score !== null && t("link.match", { score: score(attempt.score), threshold: score(attempt.threshold) })].filter(Boolean).join(" · ")),
    ),
    may("officer") && attempt.has_face && h("button.plain.risky", { onclick: () => erase(attempt, refresh) }, t("act.erase")),
  );
}
