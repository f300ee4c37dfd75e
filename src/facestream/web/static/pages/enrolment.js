// The dialogs that put people on a watchlist.

import { call, get, site } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { field, select, toast } from "../parts.js";
import { PHOTO_TYPES, photoForm } from "../photo.js";
import { daysAfter, has, score, t } from "../words.js";

export const listPath = ({ id }) => `/api/watchlists/${id}`;

export function termFields(entry) {
  const expires = { type: "date", name: "expires", required: Boolean(entry), min: site.today, max: daysAfter(site.today, site.limits.entry_days) };
  return [
    field(t("entry.reason"), h("textarea", { name: "reason", rows: 2, maxlength: site.limits.note_length }, entry?.reason)),
    field(t("entry.expires"), h("input", { ...expires, value: entry?.expires.slice(0, 10) }), !entry && t("entry.expiresHint")),
  ];
}

const nameField = () => field(t("entry.name"), h("input", { name: "name", required: true, autocomplete: "off" }));

export function addEntry(list, reload) {
  const photos = h("input", { type: "file", accept: PHOTO_TYPES, multiple: true, required: true });
  ask({
    title: t("entry.add"),
    body: [nameField(), field(t("entry.photos"), photos, t("entry.photosHint")), termFields()],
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
      h("div.buttons.fields", field(t("entry.encoding"), select("encoding", encodings)), field(t("entry.dates"), select("dates", orders))),
    ],
    verb: t("entry.importNow"),
    act: (values) => send(`${listPath(list)}/import`, [...folder.files].map((file) => ["files", within(file)]), values, reload),
  });
}

export async function enrolPerson({ person }, reload) {
  const lists = await get("/api/watchlists").catch((failure) => toast(failure.message));
  if (!lists) return;
  if (!lists.length) return ask({ title: t("lists.none"), body: h("p", h("a", { href: "#/watchlists" }, t("lists.create"))) });
  const options = [["", ""], ...lists.map(({ id, name, kind }) => [id, `${name} · ${t(`lists.${kind}`)}`])];
  ask({
    title: t("act.enrol"),
    body: [h("p", t("entry.fromPerson")), field(t("lists.list"), select("id", options, "", { required: true })), nameField(), termFields()],
    verb: t("save"),
    act: ({ id, ...values }) => send(`${listPath({ id })}/entries`, [], { ...values, person }, reload),
  });
}

async function send(path, files, values, reload) {
  const form = photoForm(files);
  for (const [name, value] of Object.entries(values)) if (value) form.append(name, value);
  const { enrolled, refused, ignored_columns: ignored } = await call("POST", path, form);
  const refusals = refused.map(({ source, cause, code }) => `${source}: ${has(`error.${code}`) ? t(`error.${code}`) : cause}`);
  if (!enrolled.length && refusals.length < 4) throw new Error(refusals.join("\n") || t("entry.nothingFound"));
  const remarks = [
    ...enrolled.flatMap((own) => own.duplicates.map((other) => t("entry.duplicate", { name: own.name, other: other.name, list: other.watchlist, score: score(other.score) }))),
    ...enrolled.filter((own) => own.is_new && own.namesakes).map((own) => t("entry.namesake", own)),
    ...(ignored.length ? [t("entry.ignored", { columns: ignored.join(", ") })] : []),
  ];
  const done = t("entry.done", { n: enrolled.filter((own) => own.is_new).length, photos: enrolled.reduce((sum, own) => sum + own.photos_added, 0) });
  return async () => {
    await reload();
    if (!refusals.length && !remarks.length) return toast(done);
    const part = (kind, title, lines) => lines.length > 0 && [h("h3", title), h("ul.remarks", lines.map((line) => h(`li.${kind}`, line)))];
    ask({ title: done, body: [part("problem", t("entry.refused"), refusals), part("notice", t("entry.check"), remarks)] });
  };
}
