// The dialogs that put people on a watchlist.

import { call, get, site } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { field, select, toast } from "../parts.js";
import { PHOTO_TYPES, photoForm } from "../photo.js";
import { daysAfter, t } from "../words.js";
import { askAbout } from "./changes.js";
import { needsAttention, refusalTexts, showOutcomes, totalsText } from "./imported.js";

const MOST_REFUSALS_IN_FORM = 3;

export const listPath = ({ id }) => `/api/watchlists/${id}`;

export function termFields(entry) {
  const expires = { type: "date", name: "expires", required: Boolean(entry), min: site.today, max: daysAfter(site.today, site.limits.entry_days) };
  return [
    field(t("entry.reason"), h("textarea", { name: "reason", rows: 2, maxlength: site.limits.note_length }, entry?.reason)),
    field(t("entry.expires"), h("input", { ...expires, value: entry?.expires.slice(0, 10) }), !entry && t("entry.expiresHint")),
  ];
}

export const nameField = (value) => field(t("entry.name"), h("input", { name: "name", value, required: true, autocomplete: "off" }));

/** Left out where all of `lists` raise alerts, since their people are not let through doors. */
export function cardField(lists, entry) {
  if (!entry?.card && lists.every(({ kind }) => kind === "watch")) return false;
  return field(t("entry.card"), h("input", { name: "card", value: entry?.card, inputmode: "numeric", autocomplete: "off" }), t("entry.cardHint"));
}

export function addEntry(list, reload) {
  const photos = h("input", { type: "file", accept: PHOTO_TYPES, multiple: true, required: true });
  ask({
    title: t("entry.add"),
    body: [nameField(), field(t("entry.photos"), photos, t("entry.photosHint")), termFields(), cardField([list])],
    verb: t("save"),
    act: (values) => send(`${listPath(list)}/entries`, [...photos.files].map((file) => ["photos", file]), values, reload),
  });
}

export function importEntries(list, reload) {
  const folder = h("input", { type: "file", webkitdirectory: true, required: true });
  const encodings = ["utf-8", "gb18030", "big5", "windows-1252"].map((name) => [name, name.toUpperCase()]);
  const orders = ["", "dmy", "mdy"].map((order) => [order, t(`entry.dates.${order || "any"}`)]);
  const within = (file) => new File([file], file.webkitRelativePath.split("/").slice(1).join("/"));
  ask({
    title: t("entry.import"),
    body: [
      h("p", t("entry.importText")),
      field(t("entry.folder"), folder, t("entry.folderHint", { megabytes: site.limits.upload_bytes / 1e6 })),
      termFields(),
      h("label.choice", h("input", { type: "checkbox", name: "replace_terms", value: "true" }), t("import.replaceTerms")),
      h("div.buttons.fields", field(t("entry.encoding"), select("encoding", encodings)), field(t("entry.dates"), select("dates", orders))),
    ],
    verb: t("entry.importNow"),
    act: (values) => send(`${listPath(list)}/import`, [...folder.files].map((file) => ["files", within(file)]), values, reload),
  });
}

export async function enrolPerson(shown, reload) {
  const lists = await get("/api/watchlists").catch((failure) => toast(failure.message));
  if (!lists) return;
  if (!lists.length) return ask({ title: t("lists.none"), body: h("p", h("a", { href: "#/watchlists" }, t("lists.create"))) });
  const options = [["", ""], ...lists.map(({ id, name, kind }) => [id, `${name} · ${t(`lists.${kind}`)}`])];
  askAbout(shown, reload, ({ person, version }) => ({
    title: t("act.enrol"),
    body: [h("p", t("entry.fromPerson")), field(t("lists.list"), select("id", options, "", { required: true })), nameField(), termFields(), cardField(lists)],
    verb: t("save"),
    act: ({ id, ...values }) => send(`${listPath({ id })}/entries`, [], { ...values, person, version }, reload),
  }));
}

async function send(path, files, values, reload) {
  const form = photoForm(files);
  for (const [name, value] of Object.entries(values)) if (value) form.append(name, value);
  const result = await call("POST", path, form);
  const { lines, notes, enrolled } = result;
  if (!lines.length && !notes.length) throw new Error(t("entry.nothingFound"));
  // The form stays open, so that the officer can put it right.
  const refusals = lines.flatMap(refusalTexts);
  if (!enrolled.length && !notes.length && refusals.length <= MOST_REFUSALS_IN_FORM) throw new Error(refusals.join("\n"));
  return async () => {
    await reload();
    const isPlain = !path.endsWith("/import") && !lines.some(needsAttention);
    if (isPlain) toast(totalsText(result));
    else showOutcomes(result);
  };
}
