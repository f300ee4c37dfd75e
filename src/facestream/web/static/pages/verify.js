import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { empty, field, heading, loading, picture, select } from "../parts.js";
import { photoForm, photoPicker } from "../photo.js";
import { score, t } from "../words.js";

const ODDS = [100_000, 1_000_000];
// How the server's refusal ends, for each picture. The two can have one name.
const ENDINGS = { document: "(the document)", live: "(the live picture)" };

export async function verifyPage() {
  const photos = {};
  const result = h("div", { "aria-live": "polite" }, empty(t("verify.start"), t("verify.startAdvice")));
  const rate = select("rate", [["", t("verify.usual")], ...ODDS.map((n) => [String(1 / n), t("verify.odds", { n })])], "", { onchange: compare });
  let turn = 0;

  async function compare() {
    if (!photos.document || !photos.live) return;
    const own = ++turn;
    fill(result, loading());
    let shown;
    try {
      const form = photoForm(Object.entries(photos));
      if (rate.value) form.append("false_match_rate", rate.value);
      shown = describe(await call("POST", "/api/verify", form));
    } catch (failure) {
      const which = Object.keys(ENDINGS).find((name) => failure.detail?.endsWith(ENDINGS[name]));
      const prefix = which && `${t(`verify.${which}Face`)} (${photos[which].name}): `;
      shown = empty(t("verify.refused"), `${prefix ?? ""}${failure.message}`);
    }
    if (own === turn) fill(result, shown);
  }

  const picker = (name) => photoPicker(t(`verify.${name}`), (file) => ((photos[name] = file), compare()));
  return [
    heading(t("verify.title"), h("p.quiet", t("verify.hint"))),
    h("p.notice", t("verify.noLiveness")),
    h("div.thirds", picker("document"), picker("live"), h("div", result, field(t("verify.rate"), rate))),
  ];
}

function describe(found) {
  const face = (name) => picture(h("img.crop", { src: found[`${name}_crop`], alt: "" }), t(`verify.${name}Face`));
  const odds = Number((1 / found.false_match_rate).toPrecision(2));
  return h(
    "section.card.verdict",
    { class: found.match ? "same" : "other" },
    h("h2", t(found.match ? "verify.match" : "verify.noMatch")),
    h("div.pair", face("document"), face("live")),
    h("p", h("strong", t("link.match", { score: score(found.score), threshold: score(found.threshold) }))),
    h("small", t("verify.chance", { n: odds })),
    found.live_faces > 1 && h("p.notice", t("verify.severalFaces", { n: found.live_faces })),
  );
}
