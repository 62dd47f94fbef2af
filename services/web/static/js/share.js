import { api } from "./api.js";
import { copy } from "./clipboard.js";
import { guarded, openDialog, toast } from "./dialogs.js";
import { button, field, h, icon, t } from "./dom.js";

export async function openShare(draft) {
  const { fileName, file, linkFragment } = await api("GET", `/drafts/${draft.id}/share`);
  const link = `${location.origin}/${linkFragment}`;
  const href = URL.createObjectURL(new Blob([file], { type: "application/json" }));
  const copyLink = guarded(async () => {
    await copy(link);
    toast(t("linkCopied"));
  });
  openDialog(
    ".modal",
    t("shareTitle", { name: draft.package.displayName }),
    h("p.muted", {}, t("shareAbout")),
    field(t("link"), h("input", { readonly: true, value: link, onfocus: (event) => event.target.select() })),
    h(
      "footer",
      {},
      h("a.button.plain", { href, download: fileName }, icon("download"), t("downloadFile")),
      button(t("copyLink"), copyLink, { style: "primary", iconName: "copy" }),
    ),
  ).addEventListener("close", () => URL.revokeObjectURL(href));
}
