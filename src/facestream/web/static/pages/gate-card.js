// A person's documents on their page, and the pieces that the gates' page shares with it.

import { atVersion, call, get, may, personPath } from "../api.js";
import { ask } from "../dialog.js";
import { fill, h } from "../dom.js";
import { badge, crop, field, loading, personId, personLink, toast } from "../parts.js";
import { clock, fullDay, t } from "../words.js";

const recordPath = (record) => `/api/gates/records/${record.id}`;
const when = (record) => `${fullDay(record.time)} ${clock(record.time)}`;
const where = (record) => t("gates.gateNamed", record) + (record.direction ? ` · ${t(`gates.way.${record.direction}`)}` : "");
const bearer = (record) => [h("strong.id", record.document), " ", h("bdi", record.name)];
const linkTo = (person) => h("a", { href: personLink(person) }, personId(person));

export const findDocument = (document) => call("POST", "/api/gates/find", { document });
export const documentInput = () => h("input", { name: "document", required: true, maxlength: 64, autocomplete: "off" });

/** A record can outlast its face, so a picture that has gone leaves an empty frame. */
function faceOf(sighting) {
  if (!sighting) return h("div.crop");
  const image = crop(sighting);
  image.addEventListener("error", () => image.replaceWith(h("div.crop")));
  return image;
}

const summary = (record) => h("div", h("p", bearer(record)), h("small", `${when(record)} · ${where(record)}`));

/** `refresh` is called after each change. `shown` is the person whose page this is, if any. */
export function recordList(records, refresh, shown) {
  const item = (record) => {
    const officer = record.tied_by ?? record.untied_by;
    const change = record.person ? untie : tie;
    return h(
      "li.gate-record",
      faceOf(record.sighting),
      summary(record),
      h(
        "div.standing",
        record.person && record.person !== shown ? linkTo(record.person) : !record.person && badge("doubt", t(`gates.outcome.${record.outcome}`)),
        officer && h("small", t(record.person ? "gates.tiedBy" : "gates.untiedBy", { officer })),
      ),
      h("button", { onclick: () => change(record, refresh) }, t(record.person ? "gates.untie" : "gates.tie")),
    );
  };
  return h("ul.rows", records.map(item));
}

export function checkList(checks, refresh) {
  const side = (record) => h("li", faceOf(record.sighting), h("div", summary(record), linkTo(record.person)));
  const item = (check) => h(
    "li.gate-check",
    h("div.heading", h("strong", t(`gates.check.${check.kind}`, { n: check.records.length })), h("p.quiet", t(`gates.check.${check.kind}.advice`))),
    h("ul.sides", check.records.map(side)),
    check.kind === "two_faces" && h("button", { onclick: () => merge(check.records, refresh) }, t("gates.merge")),
  );
  return h("ul", checks.map(item));
}

export function gateCard({ person }, reload) {
  if (!may("officer")) return false;
  const body = h("div", loading());
  const tieOne = h("button.plain", { onclick: () => tieToPerson(person, show) }, t("gates.tieDocument"));
  const card = h("section.card.gate-card", h("div.heading", h("h2", t("gates.documents")), h("span.spacer"), tieOne), body);

  async function show() {
    try {
      const { records, checks } = await get(`${personPath(person)}/gate-records`);
      // A site that has no gates' log has no use for the card.
      card.hidden = !records.length && !(await get("/api/gates")).some((gate) => gate.last_record);
      fill(body, checkList(checks, reload), records.length ? recordList(records.toReversed(), show, person) : h("p.quiet", t("gates.noDocuments")));
    } catch (failure) {
      fill(body, h("p.problem", failure.message));
    }
  }

  show();
  return card;
}

/** The list behind a dialog is read again even if the change is refused, since a colleague has then been quicker. */
async function changing(request, done, refresh) {
  try {
    await request;
  } finally {
    await refresh();
  }
  toast(done);
}

const sendTie = (record, choice, refresh) =>
  changing(call("PUT", `${recordPath(record)}/tie`, { ...choice, version: record.version }), t("gates.tieDone"), refresh);

function untie(record, refresh) {
  ask({
    title: t("gates.untieTitle"),
    body: [h("div.gate-record", faceOf(record.sighting), summary(record)), h("p", t("gates.untieText"))],
    verb: t("gates.untie"),
    act: () => changing(call("DELETE", atVersion(`${recordPath(record)}/tie`, record.version)), t("gates.untieDone"), refresh),
  });
}

async function tie(record, refresh) {
  const faces = await get(`${recordPath(record)}/faces`).catch((failure) => toast(failure.message));
  if (!faces) return;
  const timing = (seconds) => t(seconds ? `gates.face.${seconds > 0 ? "after" : "before"}` : "gates.face.then", { seconds: Math.abs(seconds) });
  const option = (face, place) => h(
    "li",
    h(
      "label",
      h("input", { type: "radio", name: "face", value: place }),
      faceOf(face.sighting),
      h("span", timing(Math.round(face.seconds))),
      h("small", face.documents.join(", ")),
    ),
  );
  ask({
    title: t("gates.tieTitle"),
    body: [
      summary(record),
      h("p", t(faces.length ? "gates.tieText" : "gates.tieNoFaces")),
      faces.length > 0 && h("ul.gate-faces", faces.map(option)),
      field(t("gates.tiePerson"), h("input", { name: "person", autocomplete: "off" })),
    ],
    verb: t("gates.tie"),
    act({ face, person }) {
      const chosen = faces[face];
      if (Boolean(chosen) === Boolean(person.trim())) throw new Error(t("gates.tieChoose"));
      return sendTie(record, chosen ? { person: chosen.person, visit: chosen.sighting } : { person }, refresh);
    },
  });
}

function tieToPerson(person, refresh) {
  const option = (record, place) => h("label.choice", h("input", { type: "radio", name: "record", value: place, required: true }), summary(record));
  const choose = (free) => ask({
    title: t("gates.tieDocument"),
    body: [h("p", t("gates.chooseRecord")), free.map(option)],
    verb: t("gates.tie"),
    act: ({ record }) => sendTie(free[record], { person }, refresh),
  });
  ask({
    title: t("gates.tieDocument"),
    body: field(t("gates.document"), documentInput()),
    verb: t("gates.find"),
    async act({ document }) {
      const { records } = await findDocument(document);
      const free = records.filter((record) => !record.person);
      if (!free.length) throw new Error(t(records.length ? "gates.allTied" : "error.no_document"));
      return () => choose(free);
    },
  });
}

function merge([one, other], refresh) {
  const side = (record) => h("div", h("h3", personId(record.person)), faceOf(record.sighting), h("small", when(record)));
  ask({
    title: t("merge.title"),
    body: [h("div.compare", side(one), side(other)), h("p.notice", t("gates.mergeWarning")), h("p", t("merge.text"))],
    verb: t("act.mergeNow"),
    async act() {
      const done = await call("POST", `${personPath(one.person)}/merge`, { other: other.person });
      toast(t("merge.done"));
      const isOnTheirPage = location.hash.startsWith(personLink(done.other));
      return isOnTheirPage ? () => location.assign(personLink(done.person)) : refresh;
    },
  });
}
