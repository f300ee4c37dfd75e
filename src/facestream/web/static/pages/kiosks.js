// The tablets of one door, for an admin.

import { call, get, hasLocalAccount } from "../api.js";
import { ask } from "../dialog.js";
import { fill, h } from "../dom.js";
import { field, loading } from "../parts.js";
import { clock, fullMoment, t } from "../words.js";

const LONGEST_LABEL = 64;

/** Gives the card at once, and fills it when the list has come. `reload` is called after a change. */
export function kioskCard(door, reload) {
  const list = h("div", loading());
  get("/api/kiosks", { door: door.name }).then(
    (kiosks) => fill(list, kiosks.length ? h("ul", kiosks.map((kiosk) => kioskRow(kiosk, reload))) : h("p.quiet", t("tablets.none"))),
    (failure) => fill(list, h("p.problem", { role: "alert" }, failure.message)),
  );
  // A tablet would stay paired after the provider had withdrawn the login.
  const pair = hasLocalAccount() && h("button", { onclick: () => askToPair(door, reload) }, t("tablets.pair"));
  return h("section.card.tablets", h("div.heading", h("h2", t("tablets.title", { door: door.name })), h("span.spacer"), pair), list);
}

function kioskRow(kiosk, reload) {
  const name = kiosk.label || kiosk.id;
  const unpair = () => ask({
    title: t("tablets.unpairTitle", { name }),
    body: h("p", t("tablets.unpairText")),
    verb: t("tablets.unpair"),
    danger: true,
    act: () => call("DELETE", `/api/kiosks/${kiosk.id}`).then(() => reload),
  });
  return h(
    "li.heading",
    h("div.names", h("strong", name), h("small", t("tablets.paired", { time: fullMoment(kiosk.paired), account: kiosk.by }))),
    h("span.spacer"),
    h("button.plain.risky", { onclick: unpair }, t("tablets.unpair")),
  );
}

function askToPair(door, reload) {
  ask({
    title: t("tablets.pair"),
    body: field(t("tablets.label"), h("input", { name: "label", maxlength: LONGEST_LABEL, autocomplete: "off" }), t("tablets.labelHint")),
    verb: t("tablets.makeCode"),
    async act({ label }) {
      const made = await call("POST", "/api/kiosks/codes", { door: door.name, label });
      return () => showCode(made, reload);
    },
  });
}

function showCode(made, reload) {
  const code = h("h1", h("code", made.code));
  ask({
    title: t("pairing.code"),
    body: [h("p", t("tablets.typeCode", { address: `${location.origin}/kiosk` })), code, h("p.quiet", t("tablets.codeEnds", { time: clock(made.expires).slice(0, 5) }))],
  });
  // By then the tablet is likely to be paired.
  code.closest("dialog").addEventListener("close", () => reload());
}
