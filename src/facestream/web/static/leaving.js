// Asking before a page with unsaved work is left.

import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { t } from "./words.js";

let guard;

/** Until `signal` aborts, leaving the page needs a yes whenever `hasUnsaved` returns true. */
export function guardUnsaved(hasUnsaved, signal) {
  if (signal.aborted) return;
  guard = { hasUnsaved, address: location.href };
  signal.addEventListener("abort", () => (guard = null));
}

/** The router calls this when the address has changed. If it returns true, the address is put back and the page stays. */
export function holdsBack() {
  if (!guard?.hasUnsaved()) return false;
  const wanted = location.href;
  history.replaceState(null, "", guard.address);
  const act = () => {
    guard = null;
    location.replace(wanted);
  };
  if (wanted !== guard.address) ask({ title: t("unsaved.title"), body: h("p", t("unsaved.advice")), verb: t("unsaved.leave"), danger: true, act });
  return true;
}

addEventListener("beforeunload", (event) => guard?.hasUnsaved() && event.preventDefault());
