// Submits and undoes the editor's decisions, and runs the dialog for changing a photo's article.

import { $, $$, actionHandlers, createRequestTracker, debounce, i18n, parseHtml } from "./common.js";
import { showErrorToast, sendRequest, showToast } from "./common.js";
import * as feed from "./feed.js";
import * as record from "./record.js";

const editorInput = $("#editor");
const getEditorName = () => editorInput?.value ?? "";
if (editorInput) {
  editorInput.value = localStorage.getItem("bildtext-editor") ?? "";
  editorInput.addEventListener("input", () => localStorage.setItem("bildtext-editor", editorInput.value));
}

/** The editor's last decision on each photo, and the discarded drafts, oldest first. */
let undoStack = [];
let inFlightRequest;

/** Post a decision on the record that `dataset` identifies. Does nothing while another one is in flight. */
async function submitDecision(action, details = {}, dataset = record.getElement()?.dataset) {
  if (inFlightRequest) return;
  if (!record.canDecide()) {
    if (record.selectedId === dataset?.id && !record.pendingDecisions.has(dataset.id)) {
      showToast(i18n.updated, { isError: true });
    }
    return;
  }
  const { id, stamp, photo } = dataset;
  const submittedDraft = JSON.stringify(record.drafts.get(id));
  try {
    inFlightRequest = sendRequest(`records/${id}/decision`, { action, stamp, editor: getEditorName(), ...details });
    const { decision } = await inFlightRequest;
    undoStack = [...undoStack.filter((step) => step.photo !== photo), { id, photo, decision }];
    showToast(i18n[action], { canUndo: true });
    // Text that was typed while the request was in flight remains a draft.
    if (submittedDraft !== JSON.stringify(record.drafts.get(id))) return;
    record.drafts.delete(id);
    record.pendingDecisions.set(id, stamp);
    record.applyClientState();
    if (record.selectedId === id && ["accept", "edit", "reject"].includes(action)) feed.moveSelection(1);
  } catch (error) {
    showErrorToast(error);
  } finally {
    inFlightRequest = undefined;
    feed.startFastPolling();
  }
}

/** Submit the changed fields, or accept the record if there are none. A conflict blocks this unless `overwrite`. */
function saveDraft(overwrite) {
  const form = $("#texts");
  if (!form?.reportValidity()) return;
  if (record.hasConflict() && !overwrite) return $(".conflict").focus();
  const { id } = record.getElement().dataset;
  return record.hasUnsavedText(id) ? submitDecision("edit", record.drafts.get(id).fields) : submitDecision("accept");
}

function discardDraftWithUndo() {
  const { id, photo } = record.getElement().dataset;
  if (record.hasUnsavedText(id)) {
    undoStack.push({ id, photo, draft: record.drafts.get(id) });
    showToast(i18n.discarded, { canUndo: true });
  }
  record.discardDraft();
}

async function undoLastStep() {
  await inFlightRequest?.catch(() => {});
  const step = undoStack.pop();
  if (!step) return showToast(i18n.nothing_to_undo);
  if (step.draft) {
    if (!record.hasUnsavedText(step.id)) record.drafts.set(step.id, step.draft);
    showToast(i18n.undone);
    return feed.selectRow(step.id).then(record.applyClientState);
  }
  try {
    const body = { decision: step.decision, editor: getEditorName() };
    const { id, stamp } = await sendRequest(`records/${step.id}/undo`, body);
    showToast(i18n.undone);
    record.pendingDecisions.delete(step.id);
    record.pendingDecisions.set(id, stamp);
    await feed.selectRow(id);
    record.applyClientState();
  } catch (error) {
    if (error.status !== 409) undoStack.push(step);
    showErrorToast(error);
  }
  feed.startFastPolling();
}

const dialog = $("#articles");
const [searchInput, resultList] = [$("input", dialog), $(".found", dialog)];
const startSearchRequest = createRequestTracker();
/** A copy of the record's data attributes from when the dialog opened. */
let dialogDataset;

async function searchArticles() {
  const isLatest = startSearchRequest();
  scheduleSearch.cancel();
  const path = `records/${dialogDataset.id}/articles?${new URLSearchParams({ q: searchInput.value })}`;
  const content = await sendRequest(path).then(parseHtml, (error) => error.message);
  if (isLatest()) resultList.replaceChildren(content);
}

function openArticleDialog() {
  if (!record.canDecide()) return;
  dialogDataset = { ...record.getElement().dataset };
  searchInput.value = "";
  dialog.showModal();
  searchArticles();
}

const scheduleSearch = debounce(searchArticles, 250);
searchInput.addEventListener("input", scheduleSearch);

dialog.addEventListener("keydown", async (event) => {
  const isSearch = event.key === "Enter" && event.target === searchInput;
  const offset = isSearch ? 1 : { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!offset) return;
  event.preventDefault();
  if (isSearch) await searchArticles();
  const focusOrder = [searchInput, ...$$("button", resultList)];
  focusOrder[focusOrder.indexOf(event.target) + offset]?.focus();
});

dialog.addEventListener("close", () => resultList.replaceChildren());

resultList.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-article]");
  if (!button) return;
  dialog.close();
  submitDecision("change-article", { article: button.dataset.article || null }, dialogDataset);
});

$("#detail").addEventListener("submit", (event) => event.preventDefault());

Object.assign(actionHandlers, {
  accept: () => ($("#caption").defaultValue ? submitDecision("accept") : record.editField("caption")),
  reject: () => submitDecision("reject"),
  reopen: () => submitDecision("reopen"),
  "take-suggestion": (button) => submitDecision("take-suggestion", { person: button.dataset.person }),
  "change-article": openArticleDialog,
  save: () => saveDraft(false),
  overwrite: () => saveDraft(true),
  discard: discardDraftWithUndo,
  yield: discardDraftWithUndo,
  undo: undoLastStep,
});
