import { atVersion, call, get, query } from "../api.js";
import { ask, isUntouched } from "../dialog.js";
import { h } from "../dom.js";
import { badge, empty, entryPhoto, field, filter, heading, table, toast } from "../parts.js";
import { earlierRevisions } from "../revisions.js";
import { fullDay, number, score, t } from "../words.js";
import { addEntry, cardField, importEntries, listPath, nameField, termFields } from "./enrolment.js";

const PAGE = "#/watchlists", PHOTOS_SHOWN = 3;

export async function watchlistsPage(view) {
  const lists = await get("/api/watchlists");
  if (view.parts.length) return entriesPage(view, lists.find(({ id }) => id === view.parts[0]));
  const create = h("button.primary", { onclick: createList }, t("lists.create"));
  const row = (list) => h(
    "tr.opens",
    h("td.names", h("a.who", { href: `${PAGE}/${list.id}` }, h("strong", list.name))),
    h("td", badge(list.kind, t(`lists.${list.kind}`))),
    h("td.number", number(list.entries)),
    h("td.number", list.kind !== "access" && score(list.threshold)),
  );
  return [
    heading(t("nav.watchlists"), h("p.quiet", t("lists.hint")), create),
    lists.length
      ? table([[t("lists.list")], [t("lists.kind")], [t("lists.entries"), "number"], [t("lists.threshold"), "number"]], lists.map(row))
      : empty(t("lists.none"), t("lists.noneAdvice")),
  ];
}

function createList() {
  const option = (kind) => h("label.choice", h("input", { type: "radio", name: "kind", value: kind, checked: kind === "watch" }), t(`lists.choose.${kind}`));
  ask({
    title: t("lists.create"),
    body: [field(t("lists.name"), h("input", { name: "name", required: true, autocomplete: "off" })), h("div", option("watch"), option("exempt"), option("access"))],
    verb: t("save"),
    act: (values) => call("POST", "/api/watchlists", values).then(({ id }) => () => (location.hash = `${PAGE}/${id}`)),
  });
}

async function entriesPage({ values: { name, after }, reload }, list) {
  const back = h("a.back", { href: PAGE }, `← ${t("nav.watchlists")}`);
  if (!list) return [back, empty(t("failed.missing"), t("error.no_list"))];
  const [found, here] = [await get(`${listPath(list)}/entries`, { name, after }), `${PAGE}/${list.id}`];
  const path = (entry) => `${listPath(list)}/entries/${entry.id}`;

  const change = (entry) => ask({
    title: entry.name,
    body: [nameField(entry.name), termFields(entry), cardField([list], entry), earlierRevisions(entry.history)],
    verb: t("save"),
    version: entry.version,
    act(values, form, version) {
      const changed = Object.fromEntries(Object.entries(values).filter(([name]) => !isUntouched(form, name)));
      if (changed.card?.trim() === "") changed.card = null;
      return call("PATCH", path(entry), { ...changed, version }).then(() => reload);
    },
  });
  const dropPhoto = (entry) => ask({
    title: t("photos.title", entry),
    body: [
      h("p", t("photos.text")),
      h("div.photo-choices", entry.photos.map((photo, place) => h(
        "label",
        h("input", { type: "radio", name: "photo", value: photo, required: true, "aria-label": t("photos.nth", { n: place + 1 }) }),
        entryPhoto(entry, photo),
      ))),
    ],
    verb: t("photos.drop"),
    danger: true,
    version: entry.version,
    act: ({ photo }, form, version) => call("DELETE", atVersion(`${path(entry)}/photos/${photo}`, version)).then(() => reload),
  });
  const remove = (entry) => ask({
    title: t("entry.removeTitle", entry),
    body: h("p", t("entry.removeText")),
    verb: t("account.remove"),
    danger: true,
    version: entry.version,
    act: (values, form, version) => call("DELETE", atVersion(path(entry), version)).then(() => reload),
  });
  const deleteList = () => ask({
    title: t("lists.deleteTitle", list),
    body: h("p", t("lists.deleteText", { n: list.entries })),
    verb: t("lists.delete"),
    danger: true,
    act: () => call("DELETE", listPath(list)).then(() => () => (toast(t("lists.deleted")), location.replace(PAGE))),
  });
  const row = (entry) => h(
    "tr.listing",
    h("td", h("div.strip.small", entry.photos.slice(0, PHOTOS_SHOWN).map((photo) => entryPhoto(entry, photo)))),
    h("td.names", h("strong", entry.name), h("small.clipped", { title: entry.reason }, entry.reason), entry.card && h("small", t("revision.card", { value: String(entry.card) }))),
    h("td.time", fullDay(entry.expires)),
    h("td.names.wide", entry.added_by, h("small", fullDay(entry.added))),
    h(
      "td.end",
      h("button.plain", { onclick: () => change(entry) }, t("entry.change")),
      entry.photos.length > 1 && h("button.plain", { onclick: () => dropPhoto(entry) }, t("photos.open")),
      h("button.plain.risky", { onclick: () => remove(entry) }, t("account.remove")),
    ),
  );
  const headings = [[t("entry.photos")], [t("entry.name")], [t("entry.expires")], [t("entry.addedBy"), "wide"], [h("span.unseen", t("actions"))]];
  return [
    back,
    heading(
      list.name,
      badge(list.kind, t(`lists.${list.kind}`)),
      h("p.quiet", list.kind === "access" ? t("lists.accessSize", { n: list.entries }) : t("lists.size", { n: list.entries, threshold: score(list.threshold) })),
      h(
        "div.buttons",
        h("button.primary", { onclick: () => addEntry(list, reload) }, t("entry.add")),
        h("button", { onclick: () => importEntries(list, reload) }, t("entry.import")),
        h("button.risky", { onclick: deleteList }, t("lists.delete")),
      ),
    ),
    list.entries > 0 && h("div.toolbar", filter(here, {}, t("entry.find"), h("input", { type: "search", name: "name", value: name, autocomplete: "off" }))),
    found.entries.length ? table(headings, found.entries.map(row)) : empty(t("entry.none"), t(name ? "entry.noneNamed" : "entry.noneAdvice")),
    h(
      "nav.toolbar.pager",
      { "aria-label": t("pages") },
      h("span.spacer"),
      after && h("a.button", { href: here + query({ name }) }, t("people.first")),
      found.next && h("a.button", { id: "next", href: here + query({ name, after: found.next }) }, t("next")),
    ),
  ];
}
