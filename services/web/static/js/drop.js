// Files dropped anywhere on the page: a shared agent is previewed, and the rest are attached.
import { attach } from "./composer.js";
import { h, icon, t } from "./dom.js";
import { importSource, isPackageFile } from "./import.js";

export const dropZone = h("div.drop-zone", { hidden: true }, icon("download"), t("dropHere"));
const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

addEventListener("dragover", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  dropZone.hidden = false;
});
addEventListener("dragleave", (event) => {
  if (!event.relatedTarget) dropZone.hidden = true;
});
addEventListener("drop", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  dropZone.hidden = true;
  const files = [...event.dataTransfer.files];
  if (files.length === 1 && isPackageFile(files[0])) importSource(files[0]);
  else attach(files);
});
