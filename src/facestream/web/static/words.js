// The console's language. Times come from the server in the site's zone, and are shown as they come.

const COOKIE = "facestream-language";
const chosen = document.cookie.match(`(?:^|; )${COOKIE}=(\\w+)`)?.[1] ?? navigator.language;
export const language = chosen.startsWith("zh") ? "zh" : "en";
const words = await (await fetch(`/words/${language}`)).json();
const locale = words["language.locale"];
document.documentElement.lang = words["language.tag"];

export const has = (key) => key in words;

/** With `n` among the values, a key ending in `.one` is used for 1, where the language has one. */
export function t(key, values = {}) {
  const text = (values.n === 1 && words[`${key}.one`]) || words[key] || key;
  return text.replace(/\{(\w+)\}/g, (_, name) => say(values[name]));
}

/** A phrase from the server, which is a code with its values, in words. Or a number, or text as it is. */
export function say(value) {
  if (value?.code) return t(value.code, value.values);
  return typeof value === "number" ? number(value) : value;
}

export function switchLanguage() {
  document.cookie = `${COOKIE}=${words["language.otherCode"]}; path=/; max-age=31536000; samesite=lax`;
  location.reload();
}

const dayFormat = (options) => {
  const format = new Intl.DateTimeFormat(locale, { ...options, timeZone: "UTC" });
  return (iso) => format.format(new Date(iso.slice(0, 10)));
};

export const number = (value) => value.toLocaleString(locale);
/** So many bytes, in decimal units. */
export function size(bytes) {
  const [scale, unit] = [[1e12, "TB"], [1e9, "GB"], [1e6, "MB"], [1e3, "kB"]].find(([least]) => bytes >= least) ?? [1, "B"];
  return `${number(Number((bytes / scale).toPrecision(3)))} ${unit}`;
}
export const score = (value) => value.toFixed(2).replace("-0.00", "0.00");
/** A confidence as a percentage, which is never rounded up. */
export function chance(confidence) {
  const thousandths = Math.floor(confidence * 1000 + 1e-6);
  if (thousandths < 10) return t("confidence.tiny");
  return `${thousandths >= 990 ? thousandths / 10 : Math.floor(thousandths / 10)}%`;
}
export const month = dayFormat({ month: "short" });
export const shortDay = dayFormat({ month: "short", day: "numeric" });
export const weekDay = dayFormat({ weekday: "short", month: "short", day: "numeric" });
export const fullDay = dayFormat({ year: "numeric", month: "short", day: "numeric" });
export const clock = (iso) => iso.slice(11, 19);
export const moment = (iso) => `${shortDay(iso)} ${iso.slice(11, 16)}`;
export const fullMoment = (iso) => `${fullDay(iso)} ${iso.slice(11, 16)}`;
export const daysAfter = (day, days) => new Date(Date.parse(day) + days * 86_400_000).toISOString().slice(0, 10);

export function span(seconds) {
  const units = [[86_400, "day"], [3600, "hour"], [60, "minute"]];
  const [size, unit] = units.find(([size]) => Math.abs(seconds) >= 2 * size) ?? [1, "second"];
  const digits = Math.abs(seconds) < 10 ? 1 : 0;
  return (seconds / size).toLocaleString(locale, { style: "unit", unit, maximumFractionDigits: digits });
}

export const timecode = (seconds) => `${offset(seconds).padStart(8, "0")}.${seconds.toFixed(3).slice(-3)}`;

export function offset(seconds) {
  const whole = Math.floor(seconds);
  const two = (part) => String(Math.floor(part) % 60).padStart(2, "0");
  return `${Math.floor(whole / 3600)}:${two(whole / 60)}:${two(whole)}`;
}
