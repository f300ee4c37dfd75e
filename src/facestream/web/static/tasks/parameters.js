// The controls for a task's parameters, made from the JSON schema of its template.

import { fill, h } from "../dom.js";
import { select } from "../parts.js";
import { number, t } from "../words.js";
import { choiceLabel, parameterLabel, wordsOr } from "./common.js";

const LIST_PARAMETERS = ["watchlist", "keep"];
const BOUNDS = { minimum: "≥", exclusiveMinimum: ">", maximum: "≤", exclusiveMaximum: "<" };

/** One parameter's schema, with a reference followed and the choice of null left out. */
function schemaOf(task, name) {
  const own = task.schema.properties[name];
  const typed = own.anyOf?.find(({ type }) => type !== "null") ?? own;
  return { ...task.schema.$defs?.[typed.$ref?.split("/").at(-1)], ...typed, ...own, isRequired: task.schema.required?.includes(name) };
}

/** A value as it is read, where `undefined` and null mean that it is not set. */
export function valueText(task, name, value) {
  if (value == null || value.length === 0) return t("editor.unset");
  if (typeof value === "boolean") return t(value ? "editor.yes" : "editor.no");
  return Array.isArray(value) ? value.join(", ") : choiceLabel(task, name, value);
}

/**
 * The field of one parameter. `set` is called with each new value, or with `undefined` for the default.
 * Nothing is judged here: what is no number goes to the server as text, and its check names the fault.
 */
export function parameterField({ task, name, value, watchlists, set }) {
  const schema = schemaOf(task, name);
  const label = parameterLabel(task.name, name, schema);
  const about = [wordsOr(`task.${task.name}.${name}.about`, schema.description), schema.type === "array" && t("editor.commas")].filter(Boolean).join(" ");
  const given = { task: task.name, name, schema, value, set };
  const hint = about && h("small", { id: `about-${name}` }, about);
  const choices = LIST_PARAMETERS.includes(name) ? watchlists : schema.type === "boolean" ? [true, false] : schema.enum;
  const isTickBox = schema.type === "boolean" && typeof schema.default === "boolean";
  const control = isTickBox ? tickBox(given) : choices ? chooser(given, choices) : textBox(given);
  control.id = `parameter-${name}`;
  control.setAttribute("aria-describedby", `about-${name} fault-${name}`);
  const labelled = isTickBox ? h("label.choice", control, label) : [h("span.parameter-label", h("label", { for: control.id }, label), h("span", boundsText(schema))), control];
  return h("div.field", labelled, hint, choices === watchlists && listWarning(control, watchlists));
}

/** The server's check leaves lists alone, since one can be made after the graph. */
function listWarning(chooser, watchlists) {
  const warning = h("small.failed.optional");
  function show() {
    const name = chooser.selectedIndex > 0 && chooser.selectedOptions[0].textContent;
    const isMissing = name && !watchlists.some((own) => own.toLowerCase() === name.toLowerCase());
    fill(warning, isMissing ? t("editor.noSuchList") : !watchlists.length && t("editor.noList"));
  }
  chooser.addEventListener("change", show);
  show();
  return warning;
}

function boundsText(schema) {
  if ("minimum" in schema && "maximum" in schema) return `${number(schema.minimum)} – ${number(schema.maximum)}`;
  return Object.entries(BOUNDS).filter(([bound]) => bound in schema).map(([bound, sign]) => `${sign} ${number(schema[bound])}`).join(", ");
}

function tickBox({ schema, value, set }) {
  const onchange = ({ target }) => set(target.checked === schema.default ? undefined : target.checked);
  return h("input", { type: "checkbox", checked: Boolean(value ?? schema.default), onchange });
}

function chooser({ task, name, schema, value, set }, choices) {
  const usual = schema.default ?? undefined;
  const chosen = value ?? usual;
  // A value that is not among the choices, such as a list that has gone, is still shown.
  const values = [...new Set([...(usual === undefined ? [undefined] : []), ...choices, chosen])];
  const text = (own) => (own === undefined && schema.isRequired ? t("editor.choose") : valueText(task, name, own));
  const onchange = ({ target }) => set(values[target.value] === usual ? undefined : values[target.value]);
  return select(name, values.map((own, place) => [place, text(own)]), values.indexOf(chosen), { onchange });
}

function textBox({ task, name, schema, value, set }) {
  const asNumber = (text) => (Number.isFinite(Number(text)) ? Number(text) : text);
  const asNumbers = (text) => text.split(/[\s,;、]+/).filter(Boolean).map(asNumber);
  const parse = { integer: asNumber, number: asNumber, array: asNumbers }[schema.type];
  // A Chinese keyboard gives digits and commas of full width.
  const read = (text) => (parse ? parse(text.normalize("NFKC")) : text);
  return h("input", {
    name,
    value: Array.isArray(value) ? value.join(", ") : String(value ?? ""),
    placeholder: !schema.isRequired && valueText(task, name, schema.default),
    inputmode: { integer: "numeric", number: "decimal" }[schema.type],
    autocomplete: "off",
    oninput: ({ target }) => set(target.value.trim() ? read(target.value.trim()) : undefined),
  });
}
