import { fill, h } from "./dom.js";
import { toast } from "./parts.js";
import { revisionList } from "./revisions.js";
import { t } from "./words.js";

/** Close a dialog, and take it off the page now. Its `close` event comes too late for one that opens next with the same ids. */
export function dismiss(dialog) {
  dialog.close();
  dialog.remove();
}

/** Whether the officer has left a field of the form as it was. Such a field is not sent, so it cannot undo a colleague's change. */
export const isUntouched = (form, name) => form.elements[name].value === form.elements[name].defaultValue;

/** What the officer has typed or chosen in a form, by field. */
export function typedInto(form) {
  const isTouched = (own) => (own.type === "radio" ? own.checked && !own.defaultChecked : own.value !== (own.defaultValue ?? ""));
  return Object.fromEntries([...form.elements].filter((own) => own.name && isTouched(own)).map(({ name, value }) => [name, value]));
}

/**
 * A modal form. `act` gets its values, the form and `version`. If it throws, the form stays open with the cause, and nothing typed is lost.
 * If a colleague has changed the record since that version, the form shows their changes, and a second try goes ahead.
 * That is for entries and accounts. A person is more than a list of changes, so their dialogs use `askAbout`.
 * `typed` puts back what `typedInto` took from an earlier form.
 */
export function ask({ title, body, verb, danger, version, typed = {}, act }) {
  const problem = h("p.problem", { role: "alert" });
  const missed = h("div");
  const submit = h("button", { class: danger ? "danger" : "primary" }, verb);
  const cancel = h("button", { type: "button", autofocus: danger, onclick: () => dismiss(dialog) }, t(act ? "cancel" : "close"));
  const form = h("form", { onsubmit }, h("h2", { id: "dialog-title" }, title), body, problem, missed, h("div.buttons", cancel, act && submit));
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", onclose: () => dialog.remove(), oncancel }, form);

  // What has been sent cannot be called back.
  function oncancel(event) {
    if (submit.ariaBusy) event.preventDefault();
    else dismiss(dialog);
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaBusy) return;
    submit.ariaBusy = "true";
    cancel.disabled = true;
    fill(problem);
    fill(missed);
    try {
      const next = await act(Object.fromEntries(new FormData(form)), form, version);
      if (!dialog.open) return;
      dismiss(dialog);
      await next?.();
    } catch (failure) {
      if (dialog.open) fill(problem, failure.message);
      else toast(failure.message);
      if (failure.changes?.length) {
        version = failure.changes.at(-1).version;
        fill(missed, revisionList(failure.changes), h("p", t("revision.goAhead", { verb })));
      }
    }
    submit.ariaBusy = null;
    cancel.disabled = false;
  }

  for (const [name, value] of Object.entries(typed)) {
    if (form.elements[name]) form.elements[name].value = value;
    else fill(problem, t(name === "until" ? "changed.dateLost" : "changed.typedLost", { value }));
  }
  document.body.append(dialog);
  dialog.showModal();
}
