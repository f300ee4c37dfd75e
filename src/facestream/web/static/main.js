// The frame round every page: the bar, the state of the connection, and the router.

import { get, hasLocalAccount, may, site } from "./api.js";
import { dismiss } from "./dialog.js";
import { fill, h, paced } from "./dom.js";
import "./erasure.js";
import { holdsBack } from "./leaving.js";
import { logOut, onOtherLogin } from "./login.js";
import { forget, forgetAll, memoryOf, rememberList } from "./memory.js";
import { accountsPage, changePassword } from "./pages/accounts.js";
import { alertsPage } from "./pages/alerts.js";
import { auditPage } from "./pages/audit.js";
import { camerasPage } from "./pages/cameras.js";
import { doorsPage } from "./pages/doors.js";
import { gatesPage } from "./pages/gates.js";
import { casesPage } from "./pages/cases.js";
import { livePage } from "./pages/live.js";
import { morningPage } from "./pages/morning.js";
import { peoplePage } from "./pages/people.js";
import { personPage } from "./pages/person.js";
import { recordPage } from "./pages/record.js";
import { screeningPage } from "./pages/screening.js";
import { searchPage } from "./pages/search.js";
import { totalsPage } from "./pages/totals.js";
import { usagePage } from "./pages/usage.js";
import { verifyPage } from "./pages/verify.js";
import { watchlistsPage } from "./pages/watchlists.js";
import { empty, keepTyping, loading, personLink, showState, toast } from "./parts.js";
import { guardPrinting } from "./printing.js";
import { socket, startListening } from "./socket.js";
import { switchLanguage, t } from "./words.js";

// A page is an async function of {parts, values, signal, reload, memory} that returns its elements.
// One that shows nobody may be printed by anyone, unlogged.
const SECTIONS = [
  { name: "live", role: "viewer", page: livePage },
  { name: "alerts", role: "viewer", page: alertsPage },
  { name: "morning", role: "viewer", page: morningPage },
  { name: "people", role: "viewer", page: (view) => [peoplePage, personPage, recordPage][Math.min(view.parts.length, 2)](view) },
  { name: "cases", role: "officer", page: casesPage },
  { name: "gates", role: "officer", page: gatesPage },
  { name: "doors", role: "viewer", page: doorsPage, isUsed: () => site.has_doors },
  { name: "search", role: "reviewer", page: searchPage },
  { name: "watchlists", role: "officer", page: watchlistsPage },
  { name: "screening", role: "officer", page: screeningPage },
  { name: "verify", role: "officer", page: verifyPage },
  // Its scripts are loaded only where it is opened.
  { name: "tasks", role: "officer", page: async (view) => (await import("./tasks/section.js")).tasksPage(view), isUsed: () => site.has_tasks },
  { name: "totals", role: "viewer", page: totalsPage, showsNobody: true },
  { name: "cameras", role: "viewer", page: camerasPage, showsNobody: true },
  { name: "usage", role: "viewer", page: usagePage, showsNobody: true },
  { name: "audit", role: "admin", page: auditPage },
  { name: "accounts", role: "admin", page: accountsPage },
];
const [bar, connection, quota, main] = ["bar", "connection", "quota", "page"].map((id) => document.getElementById(id));
const openAlerts = h("span.tally");
const tally = (count) => (count > 999 ? "999+" : count || "");
let leaving = new AbortController();
let shownPath;
let hasFailed = false;

// At the storage quota nobody new appears, which must not pass for an empty hall. No page waits for the measuring.
const warnIfFull = paced(async () => {
  const isFull = site.has_storage_quota && (await get("/api/usage")).reached.includes("storage");
  if (isFull !== quota.hasChildNodes()) fill(quota, isFull && h("p", h("strong", t("usage.full")), " ", h("a", { href: "#/usage" }, t("usage.see"))));
}, 2000);

/** Returns whether the account, or its role, is no longer the one that the page was drawn for. */
async function readSite() {
  const before = site.account;
  const { account, open_alerts } = Object.assign(site, await get("/api/site"));
  fill(openAlerts, tally(open_alerts));
  warnIfFull();
  if (before && before.name !== account.name) {
    // What one officer began must not be finished in another's name.
    closeDialogs();
    forgetAll();
    toast(t("login.changed", account));
  }
  return Boolean(before) && (before.name !== account.name || before.role !== account.role);
}

// If the login has ended, this leads to the login page. If the server is away, the socket says so.
const refreshSite = () => readSite().then((hasChanged) => hasChanged && show(), () => {});

function closeDialogs() {
  document.querySelectorAll("dialog").forEach(dismiss);
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  const [name, ...parts] = path.split("/").filter(Boolean);
  const section = SECTIONS.find((own) => own.name === name) ?? SECTIONS[0];
  // Before it is drawn, since a person may be opened while a new filter is still loading.
  if (section.name !== "people" || !parts.length) rememberList(section.name);
  const isNew = path !== shownPath;
  main.ariaBusy = "true";
  const slow = isNew && setTimeout(() => (fill(main, loading()).ariaBusy = null), 150);
  signal.addEventListener("abort", () => clearTimeout(slow));
  let content;
  let failed;
  try {
    await readSite();
    if (signal.aborted) return;
    drawBar(section);
    const values = Object.fromEntries(new URLSearchParams(search));
    content = may(section.role)
      ? await section.page({ parts: parts.map(decodeURIComponent), values, signal, reload: show, memory: memoryOf(section.name) })
      : empty(t("failed.forbidden"), t("error.forbidden"));
  } catch (failure) {
    content = explain(failure, section);
    failed = failure;
  }
  if (signal.aborted) return;
  clearTimeout(slow);
  hasFailed = Boolean(failed);
  const focused = document.activeElement;
  fill(main, content).ariaBusy = null;
  guardPrinting(section, parts);
  document.title = `${main.querySelector("h1")?.textContent ?? t(`nav.${section.name}`)} · facestream`;
  if (isNew) scrollTo(0, 0);
  if (isNew) closeDialogs();
  // Such a dialog is about somebody who has gone. One that is busy is the officer's own erasure, which closes itself.
  if (failed?.status === 404 && !failed.mergedInto) document.querySelectorAll("dialog:not(:has([aria-busy]))").forEach(dismiss);
  const successor = !isNew && focused.id && document.getElementById(focused.id);
  if (shownPath !== undefined) (successor || main).focus({ preventScroll: true });
  if (successor) keepTyping(focused, successor);
  shownPath = path;
}

function explain(failure, section) {
  if (failure.status === undefined) console.error(failure);
  if (failure.mergedInto) {
    const open = h("a.button.primary", { href: personLink(failure.mergedInto) }, t("failed.openMerged"));
    return empty(t("failed.merged"), t("failed.mergedAdvice", { person: failure.mergedInto }), open);
  }
  const back = section.name === "tasks" ? h("a.button", { href: "#/tasks" }, t("jobs.title")) : h("a.button", { href: "#/people" }, t("people.back"));
  if (failure.status === 404) return empty(t("failed.missing"), failure.message, back);
  return empty(t("failed.title"), failure.message, h("button.primary", { onclick: show }, t("retry")));
}

function drawBar(current) {
  const shows = `${current.name} ${site.account.role} ${site.account.name}`;
  if (bar.shows === shows) return;
  bar.shows = shows;
  const link = (section) =>
    h("a", { href: `#/${section.name}`, "aria-current": section === current && "page", onclick: () => forget(section.name) }, t(`nav.${section.name}`), section.name === "alerts" && openAlerts);
  const menu = h(
    "div.menu",
    { id: "menu", popover: true, onclick: () => menu.hidePopover() },
    h("p", `${site.account.name} · ${t(`role.${site.account.role}`)}`),
    hasLocalAccount() && h("button.plain", { onclick: changePassword }, t("account.changePassword")),
    h("button.plain", { onclick: logOut }, t("logout")),
  );
  fill(
    bar,
    h("button.skip", { onclick: () => main.focus() }, t("skip")),
    h("a.brand", { href: "#/live" }, "facestream", site.site !== "default" && h("span", site.site)),
    h("nav", SECTIONS.filter(({ role, isUsed }) => may(role) && (isUsed?.() ?? true)).map(link)),
    h("button.plain", { onclick: switchLanguage, lang: t("language.otherTag") }, t("language.other")),
    h("button.plain.account", { popovertarget: "menu" }, site.account.name),
    menu,
  );
  bar.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
}

socket.addEventListener("connected", () => {
  document.body.classList.remove("offline");
  fill(connection);
  if (hasFailed) show();
});
socket.addEventListener("disconnected", () => {
  document.body.classList.add("offline");
  if (!connection.firstChild) fill(connection, h("p", h("strong", t("offline.title")), " ", t("offline.advice")));
  // A socket is not told why it was refused.
  refreshSite();
});
socket.addEventListener("events", ({ detail }) => detail.events.filter(({ type }) => type === "corrected").forEach(showState));
const recountAlerts = paced(refreshSite, 500);
socket.addEventListener("events", ({ detail }) => detail.events.some((event) => event.alert) && recountAlerts());
onOtherLogin(refreshSite);
setInterval(warnIfFull, 30_000);
addEventListener("hashchange", () => holdsBack() || show());
// By a double click's second click, another record's button may lie under the pointer.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
// In this order, no change falls between what the first page reads and what the socket tells.
startListening().then(show);
