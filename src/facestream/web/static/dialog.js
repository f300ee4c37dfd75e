import { fill, h } from "./dom.js";
import { toast } from "./parts.js";
import { t } from "./words.js";

/** A modal form. `act` gets its values; if that throws, the form stays open with the cause, and nothing typed is lost. */
export function ask({ title, body, verb, danger, act }) {
  const problem = h("p.problem", { role: "alert" });
  const submit = h("button", { class: danger ? "danger" : "primary" }, verb);
  const cancel = h("button", { type: "button", autofocus: danger, onclick: () => dialog.close() }, t(act ? "cancel" : "close"));
  const form = h("form", { onsubmit }, h("h2", { id: "dialog-title" }, title), body, problem, h("div.buttons", cancel, act && submit));
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", onclose: () => dialog.remove(), oncancel }, form);

  // What has been sent cannot be called back.
  function oncancel(event) {
    if (submit.ariaBusy) event.preventDefault();
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaBusy) return;
    submit.ariaBusy = "true";
    cancel.disabled = true;
    fill(problem);
    try {
      const next = await act(Object.fromEntries(new FormData(form)), form);
      if (!dialog.open) return;
      dialog.close();
      await next?.();
    } catch (failure) {
      if (dialog.open) fill(problem, failure.message);
      else toast(failure.message);
    }
    submit.ariaBusy = null;
    cancel.disabled = false;
  }

  document.body.append(dialog);
  dialog.showModal();
}
