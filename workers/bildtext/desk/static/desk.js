// Entry point: dispatches clicks and keyboard shortcuts.

import "./decisions.js";
import "./upload.js";
import { $, $$, actionHandlers, areShortcutsSuspended, i18n, localizeTimes } from "./common.js";
import { resumeShortcuts, showToast, suspendShortcuts } from "./common.js";
import * as feed from "./feed.js";
import * as record from "./record.js";

const pane = $("#detail");
const shortcutsCheckbox = $("#shortcuts");
shortcutsCheckbox.checked = localStorage.getItem("bildtext-shortcuts") !== "false";
shortcutsCheckbox.addEventListener("change", () => {
  localStorage.setItem("bildtext-shortcuts", shortcutsCheckbox.checked);
});

actionHandlers.help = () => $("#help").showModal();
actionHandlers.close = (button) => button.closest("dialog").close();

function focusNextSuggestion() {
  const buttons = $$(".suggestions button", pane);
  buttons[(buttons.indexOf(document.activeElement) + 1) % buttons.length]?.focus();
}

const selectionOffsets = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };
const keyHandlers = {
  n: actionHandlers.new,
  u: actionHandlers.undo,
  e: actionHandlers.edit,
  t: () => record.editField("alt_text"),
  "/": () => $("#search input").select(),
  "?": actionHandlers.help,
  s: focusNextSuggestion,
};

/** Click the visible control that lists `key` in its aria-keyshortcuts. Return whether there is one. */
function clickShortcutControl(key) {
  const control = $$(`[aria-keyshortcuts~="${CSS.escape(key)}"]`).find((element) => element.checkVisibility());
  control?.click();
  return Boolean(control);
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing) return;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
    if ($("#drop").open) $("#drop form").requestSubmit();
    else if (!$("dialog[open]") && !event.repeat) clickShortcutControl("Control+Enter");
    return event.preventDefault();
  }
  if ($("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "Escape") {
    resumeShortcuts();
    if (record.drafts.has(record.selectedId) && !record.hasUnsavedText(record.selectedId)) record.discardDraft();
    return pane.focus();
  }
  if (target.matches("input, textarea, select") || (!shortcutsCheckbox.checked && key.length === 1)) return;
  if (areShortcutsSuspended() && key.length === 1) {
    suspendShortcuts();
    return showToast(i18n.stray, { isError: true });
  }
  if (key in selectionOffsets) feed.moveSelection(selectionOffsets[key]);
  else if (event.repeat) return; // key repeat must not submit a decision on one photo after another
  else if (Object.hasOwn(keyHandlers, key)) keyHandlers[key]();
  else if (!clickShortcutControl(key)) return;
  event.preventDefault();
});

addEventListener("click", (event) => {
  const button = event.target.closest("[data-do]");
  // The second click of a double click would apply to the next photo.
  if (button && event.detail < 2) actionHandlers[button.dataset.do](button);
});

$("#language").addEventListener("click", ({ currentTarget: link }) => {
  const parameters = new URLSearchParams(location.search);
  parameters.set("lang", link.hreflang);
  link.search = parameters;
});

// Remove images that fail to load. Their error events do not bubble, so listen in the capture phase.
addEventListener("error", ({ target }) => target.matches?.("img") && target.remove(), true);
for (const image of $$("main img")) if (image.complete && !image.naturalWidth) image.remove();

localizeTimes(document);
record.applyClientState();
