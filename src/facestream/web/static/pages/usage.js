import { get } from "../api.js";
import { h } from "../dom.js";
import { heading } from "../parts.js";
import { number, size, t } from "../words.js";

export async function usagePage() {
  const usage = await get("/api/usage");
  return [
    heading(t("usage.title"), h("p.quiet", t("usage.hint"))),
    h(
      "div.usage",
      card(usage, "cameras", number, usage.camera_names.length > 0 && h("p.names", usage.camera_names.join(", "))),
      card(usage, "storage", size, h("p", t("usage.ofJobs", { size: size(usage.storage_of_jobs) }))),
      card(usage, "listings", number),
      card(usage, "jobs", number, h("p", t("usage.waiting", { n: usage.jobs_waiting }))),
    ),
  ];
}

function card(usage, resource, amount, detail) {
  const used = usage[resource];
  const quota = usage.quotas[resource];
  const isReached = usage.reached.includes(resource);
  const title = t(`usage.${resource}`);
  return h(
    "section.card",
    { id: `usage-${resource}`, class: isReached && "reached" },
    h("h2", title),
    h("p.amount", h("strong", amount(used)), " ", quota === null ? t("usage.noQuota") : t("usage.of", { quota: amount(quota) })),
    quota !== null && h("progress", { value: isReached ? 1 : used / quota, "aria-label": title }),
    detail,
    isReached && h("p.notice", t(`usage.reached.${resource}`)),
  );
}
