import { get, query, site } from "../api.js";
import { chart, dayLabel } from "../chart.js";
import { h } from "../dom.js";
import { cameraFilter, empty, heading } from "../parts.js";
import { month, number, t, weekDay } from "../words.js";

const PAGE = "#/totals";

export async function totalsPage({ values }) {
  const { camera } = values;
  const [{ days, flagged, unreviewed, to_check }, cameras] = await Promise.all([get("/api/totals", { camera }), get("/api/cameras")]);
  const visits = days.reduce((sum, day) => sum + day.visits, 0);
  const chosen = days.find(({ day }) => day === values.day) ?? days.findLast((day) => day.visits);
  const top = [
    heading(t("totals.title"), h("p.quiet", t("totals.hint", { zone: site.timezone }))),
    h("div.toolbar", cameraFilter(PAGE, values, cameras)),
  ];
  if (!visits) return [top, empty(t("totals.empty"), t(camera ? "totals.emptyCamera" : "live.emptyAdvice"))];

  const figure = (value, label, href) => h(href ? "a.card.figure" : "div.card.figure", { href }, h("strong", number(value)), label);
  const dayBars = days.map((own, place) => ({
    value: own.visits,
    name: weekDay(own.day),
    label: dayLabel(own.day, place, month),
    id: `day-${own.day}`,
    href: PAGE + query({ camera, day: own.day }),
    current: own === chosen,
  }));
  const hourBars = chosen.hours.map((hour) => ({ value: hour.visits, name: hour.start.slice(11, 16), label: hour.start.slice(11, 13) }));
  const byHour = t("totals.byHour", { day: weekDay(chosen.day) });
  return [
    top,
    h(
      "div.figures",
      figure(visits, t("totals.visits", { first: weekDay(days[0].day), last: weekDay(days.at(-1).day) })),
      figure(flagged, t("totals.flagged"), `#/people${query({ camera })}`),
      figure(unreviewed, t("totals.unreviewed"), `#/people${query({ show: "unreviewed", camera })}`),
      figure(to_check, t("totals.toCheck"), `#/people${query({ show: "to_check", camera })}`),
    ),
    h("section.card", h("div.heading", h("h2", t("person.byDay")), h("p.quiet", t("totals.chooseDay"))), chart(dayBars, t("person.byDay"))),
    h("section.card", h("h2", byHour), chart(hourBars, byHour)),
  ];
}
