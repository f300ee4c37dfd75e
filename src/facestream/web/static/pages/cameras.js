import { heading } from "../parts.js";
import { t } from "../words.js";

export const camerasPage = async () => heading(t("nav.cameras"));
