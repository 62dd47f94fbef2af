// The files waiting in the composer. Each uploads as soon as it is added.
import { api } from "./api.js";
import { toast } from "./dialogs.js";
import { h, icon, iconButton, t } from "./dom.js";
import { isPicture, sizeLabel } from "./messages.js";

const MAX_FILES = 20;
const MAX_MEGABYTES = 200;

export class Attachments {
  element = h("ul.attachments");
  #items = new Set();

  constructor(onChange) {
    this.onChange = onChange;
  }

  get count() {
    return this.#items.size;
  }

  get hasPicture() {
    return [...this.#items].some((item) => item.picture);
  }

  add(file) {
    if (this.count >= MAX_FILES) return toast(t("tooManyFiles", { count: MAX_FILES }), "error");
    if (file.size > MAX_MEGABYTES * 1024 * 1024) {
      return toast(t("fileTooLarge", { name: file.name, size: MAX_MEGABYTES }), "error");
    }
    const item = {
      picture: isPicture(file.type) && URL.createObjectURL(file),
      upload: new AbortController(),
    };
    item.element = h(
      "li.file",
      { "aria-busy": "true" },
      item.picture ? h("img", { src: item.picture, alt: "" }) : icon("file"),
      h("span", {}, file.name),
      h("small", {}, sizeLabel(file.size)),
      iconButton("close", t("removeFile", { name: file.name }), () => this.#remove(item)),
    );
    item.stored = this.#store(item, file);
    this.#items.add(item);
    this.element.append(item.element);
    this.onChange();
  }

  async #store(item, file) {
    const { signal } = item.upload;
    try {
      const query = new URLSearchParams({ name: file.name, mediaType: file.type });
      const stored = await api("POST", `/files?${query}`, file, { signal });
      item.element.ariaBusy = "false";
      return stored;
    } catch (error) {
      if (!signal.aborted) toast(t("uploadFailed", { name: file.name, cause: error.message }), "error");
      this.#remove(item);
    }
  }

  #remove(item) {
    item.upload.abort();
    if (item.picture) URL.revokeObjectURL(item.picture);
    item.element.remove();
    this.#items.delete(item);
    this.onChange();
  }

  /** The stored files, once all have uploaded; null if one failed, so that no message goes without it. */
  async take() {
    const items = [...this.#items];
    const stored = await Promise.all(items.map((item) => item.stored));
    if (stored.includes(undefined)) return null;
    for (const item of items) this.#remove(item);
    return stored;
  }
}
