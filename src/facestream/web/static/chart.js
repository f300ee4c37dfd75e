import { h } from "./dom.js";
import { number } from "./words.js";

const compact = new Intl.NumberFormat(document.documentElement.lang, { notation: "compact" });

/** Bars of `{value, label, name, href, current}`. It is a list, so a screen reader reads each name and value. */
export function chart(bars, title) {
  const most = Math.max(3, ...bars.map(({ value }) => value));
  const labelled = Math.ceil(bars.length / 25);
  return h("ol.chart", { "aria-label": title, class: bars.length > 31 && "dense" }, bars.map((bar, place) => {
    const said = `${bar.name}: ${number(bar.value)}`;
    const column = h(
      bar.href ? "a" : "div",
      { href: bar.href, id: bar.id, title: said, "aria-label": said, role: !bar.href && "img", "aria-current": bar.current && "true" },
      h("span.value", bar.value ? compact.format(bar.value) : ""),
      h("span.bar", { "--share": bar.value / most }),
      h("span.label", place % labelled ? "" : bar.label),
    );
    return h("li", column);
  }));
}

/** The day of the month, and the month where it begins. */
export function dayLabel(day, place, month) {
  return [String(Number(day.slice(8))), (place === 0 || day.endsWith("-01")) && h("small", month(day))];
}
