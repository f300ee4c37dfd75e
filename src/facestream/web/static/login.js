// A browser's tabs share one login, so each tells the others when it may have changed.

import { call, loggingOut, site } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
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
  loggingOut.isOn = true;
  const reply = await call("POST", "/logout").catch((failure) => {
    // That login had ended already.
    if (failure.status === 401) return null;
    loggingOut.isOn = false;
    throw failure;
  });
  tabs.postMessage("ended");
  // A slow provider must not leave faces on the screen.
  if (reply?.onward) fill(document.body, h("p", t("sso.loggingOut")));
  location.assign(reply?.onward ?? "/login");
}

/** A failure stays on the screen, or the officer would walk away from an open login. */
export async function logOut() {
  try {
    await endLogin();
  } catch (failure) {
    const body = [h("p", t("logout.stillIn", site.account)), h("p.quiet", failure.message)];
    ask({ title: t("logout.failed"), body, verb: t("retry"), act: endLogin });
  }
}
