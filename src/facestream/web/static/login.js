// A browser's tabs share one login, so each tells the others when it may have changed.

import { call, site } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { t } from "./words.js";

const tabs = new BroadcastChannel("login");
// Every login leads to the console, and so through here.
tabs.postMessage("opened");

/** Calls `check` whenever another tab may have logged in or out. */
export function onOtherLogin(check) {
  tabs.addEventListener("message", check);
  // A tab that the browser had put to sleep has heard nothing.
  document.addEventListener("visibilitychange", () => document.hidden || check());
}

async function endLogin() {
  await call("POST", "/logout");
  tabs.postMessage("ended");
  location.assign("/login");
}

/** A failure stays on the screen, or the officer would walk away from an open login. */
export async function logOut() {
  try {
    await endLogin();
  } catch (failure) {
    // That login had ended already, and the login page is on its way.
    if (failure.status === 401) return;
    const body = [h("p", t("logout.stillIn", site.account)), h("p.quiet", failure.message)];
    ask({ title: t("logout.failed"), body, verb: t("retry"), act: endLogin });
  }
}
