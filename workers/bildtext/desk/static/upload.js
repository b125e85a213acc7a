// Captions files that are dropped on the page. Files accumulate, so a photo and its article can be dropped separately.

import { $, actionHandlers, createRequestTracker, formatMessage, i18n, limits } from "./common.js";
import { parseHtml, sendRequest } from "./common.js";

const UPLOAD_TIMEOUT_SECONDS = 600;

const dialog = $("#drop");
const [form, results] = [$("form", dialog), $(".results", dialog)];
const filesByName = new Map();
const startUploadRequest = createRequestTracker();

function showMessage(text, className) {
  results.replaceChildren(Object.assign(document.createElement("p"), { textContent: text, className }));
}

/** Return a list item whose button removes the file called `name`. */
function createFileItem(name) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: name });
  button.ariaLabel = formatMessage(i18n.remove, name);
  button.addEventListener("click", () => filesByName.delete(name) && captionFiles());
  const item = document.createElement("li");
  item.append(button);
  return item;
}

async function captionFiles() {
  const isLatest = startUploadRequest();
  $(".files", form).replaceChildren(...[...filesByName.keys()].map(createFileItem));
  if (!filesByName.size) return results.replaceChildren();
  if ([...filesByName.values()].reduce((sum, file) => sum + file.size, 0) > limits.bytes) {
    return showMessage(formatMessage(i18n.too_large, limits.bytes / 1e6), "refusal");
  }
  const body = new FormData(form);
  for (const file of filesByName.values()) body.append("files", file);
  showMessage(i18n.working, "working");
  try {
    const html = await sendRequest("drop", body, UPLOAD_TIMEOUT_SECONDS);
    if (isLatest()) results.replaceChildren(parseHtml(html));
  } catch (error) {
    if (isLatest()) showMessage(error.message, "refusal");
  }
}

function addFiles(files) {
  for (const file of files) filesByName.set(file.name, file);
  if (!dialog.open) dialog.showModal();
  captionFiles();
}

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
addEventListener("dragstart", (event) => event.target.matches?.("img") && event.preventDefault());
addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  addFiles(event.dataTransfer.files);
});

form.addEventListener("change", ({ target }) => {
  if (target.type === "file") {
    addFiles(target.files);
    target.value = "";
  } else if (target.name === "language") captionFiles();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (filesByName.size) captionFiles();
  else $("[type=file]", form).click();
});
form.addEventListener("reset", () => {
  filesByName.clear();
  captionFiles();
});
// Reset on close, so that the next photo is not paired with this photo's article.
dialog.addEventListener("close", () => filesByName.size && form.reset());

actionHandlers.drop = () => dialog.showModal();
actionHandlers.copy = async (button) => {
  const textElement = $(".shown", button.closest(".field"));
  // The Clipboard API needs HTTPS or loopback. Without it, the text is only selected.
  getSelection().selectAllChildren(textElement);
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(textElement.textContent);
  button.textContent = i18n.copied;
};
