// The section Tasks: which of its pages an address means.

import { comparePage } from "./compare.js";
import { editorPage } from "./editor.js";
import { graphsPage } from "./graphs.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";

export function tasksPage(view) {
  const [part, name] = view.parts;
  if (part === "new") return editorPage(view, { readyName: name });
  if (part === "graphs") return name ? editorPage(view, { savedName: name }) : graphsPage(view);
  if (part === "compare") return comparePage(view);
  return name ? jobPage(view, name) : jobsPage(view);
}
