import { ROLES, call, get, hasLocalAccount } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { field, heading, select, table, toast } from "../parts.js";
import { fullMoment, t } from "../words.js";

const SHORTEST_PASSWORD = 10;

const path = ({ name }) => `/api/accounts/${encodeURIComponent(name)}`;
const roleField = (chosen) => field(t("account.role"), select("role", ROLES.map((role) => [role, t(`role.${role}`)]), chosen), t("account.roles"));
const secret = (name, autocomplete, minlength) => h("input", { type: "password", name, required: true, autocomplete, minlength });
const newPassword = () => [
  field(t("account.newPassword"), secret("password", "new-password", SHORTEST_PASSWORD), t("account.passwordHint")),
  field(t("account.again"), secret("again", "new-password")),
];
const passwordWarning = () => h("p.notice", t("account.passwordEnds"));

function matching({ again, ...values }) {
  if (again !== values.password) throw new Error(t("error.passwords_differ"));
  return values;
}

export function changePassword() {
  ask({
    title: t("account.changePassword"),
    body: [field(t("account.current"), secret("current", "current-password")), newPassword(), passwordWarning()],
    verb: t("save"),
    act: (values) => call("PUT", "/api/password", matching(values)).then(() => () => location.assign("/login")),
  });
}

export async function accountsPage({ reload }) {
  const [accounts, tokens, logins] = await Promise.all([get("/api/accounts"), get("/api/tokens"), get("/api/provider-logins")]);
  const button = (label, dialog, kind = "plain") => h(`button.${kind}`, { onclick: () => ask({ title: label, verb: t("save"), ...dialog() }) }, label);
  // What these give would outlast a login that the provider withdraws.
  const granting = (...given) => hasLocalAccount() && button(...given);
  const change = (...request) => call(...request).then(() => reload);

  function showPasswordSet() {
    toast(t("account.passwordSet"));
    return reload();
  }

  const addAccount = () => ({
    body: [field(t("account.name"), h("input", { name: "name", required: true, autocomplete: "off" })), roleField("viewer"), newPassword()],
    act: (values) => change("POST", "/api/accounts", matching(values)),
  });
  const accountRow = (account) => h(
    "tr",
    h("td.names", h("strong", account.name)),
    h("td.names", t(`role.${account.role}`)),
    h(
      "td.end",
      granting(t("account.changeRole"), () => ({
        title: account.name,
        body: [roleField(account.role), h("p.quiet", t("token.keepsRole"))],
        version: account.version,
        act: ({ role }, form, version) => change("PUT", `${path(account)}/role`, { role, version }),
      })),
      granting(t("account.setPassword"), () => ({
        title: account.name,
        body: [newPassword(), passwordWarning()],
        act: (values) => call("PUT", `${path(account)}/password`, matching(values)).then(() => showPasswordSet),
      })),
      button(t("account.remove"), () => ({ body: h("p", t("account.removeText", account)), verb: t("account.remove"), danger: true, act: () => change("DELETE", path(account)) }), "plain.risky"),
    ),
  );

  const addToken = () => ({
    body: [
      field(t("token.account"), select("account", accounts.map(({ name, role }) => [name, `${name} · ${t(`role.${role}`)}`]), accounts.find(({ role }) => role === "viewer")?.name)),
      field(t("token.label"), h("input", { name: "label", required: true, maxlength: 64, autocomplete: "off" })),
    ],
    async act(values) {
      const made = await call("POST", "/api/tokens", values);
      await reload();
      const shown = h("input", { readonly: true, value: made.secret, onfocus: ({ target }) => target.select() });
      return () => ask({ title: t("token.made"), body: field(t("token.copy"), shown) });
    },
  });
  const tokenRow = (token) => h(
    "tr",
    h("td.names", h("strong", token.label)),
    h("td.names", token.account, h("small", t(`role.${token.role}`))),
    h("td", fullMoment(token.created)),
    h("td.end", button(t("token.revoke"), () => ({ body: h("p", t("token.revokeText", token)), verb: t("token.revoke"), danger: true, act: () => change("DELETE", `/api/tokens/${token.id}`) }), "plain.risky")),
  );

  const actions = [h("span.unseen", t("actions"))];
  return [
    heading(t("nav.accounts"), h("span.spacer"), granting(t("account.add"), addAccount, "primary")),
    !hasLocalAccount() && h("p.notice", t("sso.accountsHint")),
    table([[t("account.name")], [t("account.role")], actions], accounts.map(accountRow)),
    h("div.heading.later", h("h2", t("token.title")), h("p.quiet", t("token.hint")), granting(t("token.add"), addToken, "usual")),
    tokens.length > 0 && table([[t("token.label")], [t("token.account")], [t("token.created")], actions], tokens.map(tokenRow)),
    logins.length > 0 && providerLogins(logins),
  ];
}

function providerLogins(logins) {
  const row = ({ name, role, began, confirmed }) => h(
    "tr",
    h("td.names", h("strong", name), h("small", t(`role.${role}`))),
    h("td", fullMoment(began)),
    h("td", fullMoment(confirmed)),
  );
  return [
    h("div.heading.later", h("h2", t("sso.logins")), h("p.quiet", t("sso.loginsHint"))),
    table([[t("account.name")], [t("sso.began")], [t("sso.confirmed")]], logins.map(row)),
  ];
}
