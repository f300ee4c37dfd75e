import { heading } from "../parts.js";
import { t } from "../words.js";

export const casesPage = async () => heading(t("nav.cases"));
