import { heading } from "../parts.js";
import { t } from "../words.js";

export const gatesPage = async () => heading(t("nav.gates"));
