// Choosing a photo: by the file dialog, a tablet's camera, or dropping it.

import { site } from "./api.js";
import { fill, h } from "./dom.js";
import { t } from "./words.js";

export const PHOTO_TYPES = "image/*,.heic,.heif,.avif";
export const photoLimits = () => t("photo.limits", { megabytes: site.limits.upload_bytes / 1e6, pixels: new Intl.NumberFormat(document.documentElement.lang, { notation: "compact", compactDisplay: "long" }).format(site.limits.pixels) });

export function photoForm(files) {
  const form = new FormData();
  for (const [name, file] of files) form.append(name, file);
  if (files.reduce((bytes, [, file]) => bytes + file.size, 0) > site.limits.upload_bytes) throw new Error(t("error.too_large"));
  return form;
}

/** `chosen` gets the file, and a function that outlines a box in the picture. `earlier` is a file to begin with. */
export function photoPicker(label, chosen, earlier) {
  const preview = h("div.preview");
  const input = h("input.unseen", { type: "file", accept: PHOTO_TYPES, onchange: () => take(input.files[0]) });

  function take(file) {
    if (!file) return;
    const address = URL.createObjectURL(file);
    const picture = h("img", { src: address, alt: file.name });
    // Not every browser shows HEIC, though the server reads it.
    const shown = picture.decode().then(() => true, () => false).finally(() => URL.revokeObjectURL(address));
    fill(preview, picture);
    input.value = "";
    chosen(file, async ([x, y, width, height]) => {
      if (!(await shown) || !picture.isConnected) return;
      const [across, down] = [picture.naturalWidth, picture.naturalHeight];
      preview.append(h("span.box", { "--x": x / across, "--y": y / down, "--width": width / across, "--height": height / down }));
    });
  }

  take(earlier);
  const ondrop = (event) => (event.preventDefault(), take(event.dataTransfer.files[0]));
  return h("label.picker", { ondragover: (event) => event.preventDefault(), ondrop }, input, preview, h("strong", label), h("small", t("photo.drop")));
}
