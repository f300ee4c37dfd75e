import { call, get, may, query } from "../api.js";
import { ask } from "../dialog.js";
import { fill, h } from "../dom.js";
import { badge, crop, empty, entryPhoto, heading, leaveEmptyPage, loading, pageOf, pager, personId, personLink, picture, ruleNames, toast } from "../parts.js";
import { earlierRevisions, revisionList } from "../revisions.js";
import { socket } from "../socket.js";
import { clock, fullDay, fullMoment, score, shortDay, t } from "../words.js";

const PAGE = "#/alerts", LENGTH = 20, STATUSES = ["open", "confirmed", "dismissed"];

export async function alertsPage({ values, signal, reload }) {
  const status = STATUSES.includes(values.status) ? values.status : STATUSES[0];
  const page = pageOf(values);
  const found = await get("/api/alerts", { status, offset: (page - 1) * LENGTH, limit: LENGTH });
  if (leaveEmptyPage({ values, signal }, found.total, LENGTH)) return loading();
  const news = h("span", { role: "status" });
  socket.addEventListener("events", ({ detail }) => {
    for (const event of detail.events) if (event.type === "reviewed") showVerdict(event, found.alerts, reload);
    if (status !== "open" || !detail.events.some(({ type }) => type === "alert")) return;
    // A card must not slide under a finger that is about to confirm another.
    if (!found.total) reload();
    else if (!news.firstChild) fill(news, h("button.danger", { onclick: reload }, t("alerts.new")));
  }, { signal });

  const tab = (name) => h("a", { id: `tab-${name}`, href: PAGE + query({ status: name }), "aria-current": name === status && "true" }, t(`alerts.${name}`));
  const more = page * LENGTH < found.total;
  return [
    heading(t("nav.alerts"), h("p.quiet", t("alerts.hint")), news),
    h("nav.tabs", { "aria-label": t("people.lists") }, STATUSES.map(tab)),
    found.alerts.length
      ? [h("ul.alerts", found.alerts.map((alert) => card(alert, reload))), pager(PAGE, { status }, page, LENGTH, found.alerts.length, found.total, more)]
      : empty(t(`alerts.none.${status}`), t("alerts.noneAdvice")),
  ];
}

/** The card stays where it is, and says in place of its buttons what a colleague has decided. */
function showVerdict(event, alerts, reload) {
  const shown = alerts.find(({ id }) => id === event.alert);
  const buttons = document.querySelector(`[data-alert="${event.alert}"] .buttons`);
  if (!shown || !buttons || shown.status === event.status) return;
  const isOpen = event.status === "open";
  fill(buttons, h("p.notice", { role: "status" }, t(`alerts.meanwhile.${event.status}`, { by: event.reviewed_by })), isOpen && h("button", { onclick: reload }, t("refresh")));
  shown.status = event.status;
}

// An alert with no entry is a flagged person's return.
export const alertTitle = (alert) => alert.entry?.name ?? t(alert.lapsed ? "alerts.lapsed" : alert.rules.length ? "alerts.flagged" : "alerts.confirmedPerson");
export const alertCause = (alert) => alert.entry?.watchlist ?? (alert.lapsed ? "" : ruleNames(alert.rules));
export const knownPicture = ({ entry, earlier_sighting }) => (entry ? entryPhoto(entry, entry.photos[0]) : earlier_sighting && crop(earlier_sighting, "", "eager"));

function card(alert, reload) {
  const { entry } = alert;
  const name = entry?.name ?? alert.person;
  const set = (status, version) => call("PUT", `/api/alerts/${alert.id}`, { status, version });

  async function review(status, button) {
    for (const own of button.parentElement.children) own.disabled = true;
    try {
      const reviewed = await set(status, alert.version);
      const undo = h("button", { onclick: () => set(alert.status, reviewed.version).then(reload, (failure) => toast(failure.message)) }, t("act.undo"));
      const split = may("officer") && !entry && status === "dismissed" && h("a", { href: personLink(alert.person) }, t("alerts.split"));
      toast(t(`alerts.done.${status}`, { name }), split, undo);
    } catch (failure) {
      if (failure.changes?.length) ask({ title: name, body: [h("p.problem", failure.message), revisionList(failure.changes)] });
      else toast(failure.message);
    }
    reload();
  }

  const button = (status, kind) => h("button", { class: kind, onclick: ({ target }) => review(status, target) }, t(`alerts.act.${status}`));
  return h(
    "li.card.alert",
    { "data-alert": alert.id },
    h(
      "div.pair",
      picture(knownPicture(alert), t(entry ? "alerts.enrolled" : "alerts.seenBefore")),
      picture(crop(alert.sighting), `${alert.camera} · ${shortDay(alert.start)} ${clock(alert.start)}`),
    ),
    h(
      "div.facts",
      h("h2", alertTitle(alert), " ", alertCause(alert) && badge("list", alertCause(alert))),
      alert.instruction && h("p.note.instruction", alert.instruction),
      h("p", h("strong", t("link.match", { score: score(alert.score), threshold: score(alert.threshold) }))),
      entry && h("small", t("entry.addedUntil", { by: entry.added_by, day: fullDay(entry.expires) })),
      h("small", t("person"), " ", h("a", { href: personLink(alert.person) }, personId(alert.person))),
      alert.status !== "open" && h("small", t(`alerts.by.${alert.status}`, { by: alert.reviewed_by, time: fullMoment(alert.reviewed) })),
      !entry && alert.status === "dismissed" && h("small", t("alerts.splitAdvice")),
      earlierRevisions(alert.history),
      h("div.buttons", may("reviewer") && (alert.status === "open" ? [button("confirmed", "primary"), button("dismissed")] : button("open"))),
    ),
  );
}
