// The record pane, and the editor's drafts and pending decisions for all records.

import { $, $$, actionHandlers, createRequestTracker, formatMessage, i18n, parseHtml } from "./common.js";
import { resumeShortcuts, sendRequest, showErrorToast, showToast, suspendShortcuts } from "./common.js";
import { updateUrlParameters } from "./common.js";

/** How long decisions are ignored after the open record has changed, so that the editor can read it first. */
const DECISION_DELAY_MS = 1000;

const pane = $("#detail");
const startLoadRequest = createRequestTracker();

/** By record id: the `fields` that differ from the record, and the record's `fingerprint` when editing began. */
export const drafts = new Map();
/** By record id: the fingerprint on which the editor has decided. Removed when a worker publishes the result. */
export const pendingDecisions = new Map();

/** Return the element of the record in the pane, or null. */
export const getElement = () => $(".record", pane);
/** The id of the selected record. It differs from that of `getElement()` while the record loads. */
export let selectedId = getElement()?.dataset.id;
let lastChangeTime = -Infinity;
let loadPromise = Promise.resolve();

/** Return whether the selected record is displayed, has no pending decision and has not just changed. */
export function canDecide() {
  const id = getElement()?.dataset.id;
  return id && id === selectedId && !pendingDecisions.has(id) && performance.now() - lastChangeTime > DECISION_DELAY_MS;
}

export const hasConflict = () => Boolean($(".conflict:not([hidden])", pane));

/**
 * Fetch record `id`, or its successor if it is superseded, and display it. Without `id`, empty the pane.
 * `isUserInitiated` distinguishes a selection by the editor from a reload after the record has changed.
 */
export async function loadRecord(id, isUserInitiated = false) {
  const isLatest = startLoadRequest();
  selectedId = id;
  dispatchChangeEvent();
  let html;
  try {
    html = id ? await sendRequest(`records/${id}`) : "";
  } catch (error) {
    if (!isLatest()) return;
    if (error.status === 404) return loadRecord(undefined);
    selectedId = getElement()?.dataset.id;
    dispatchChangeEvent();
    return showErrorToast(error);
  }
  if (!isLatest()) return;
  const newElement = $(".record", parseHtml(html));
  const successorId = newElement?.dataset.successor;
  if (successorId && !drafts.has(successorId)) {
    moveDraft(id, successorId);
    return loadRecord(successorId, isUserInitiated || pendingDecisions.delete(id));
  }
  displayRecord(newElement, isUserInitiated);
  updateUrlParameters({ record: id });
}

/** Move the draft of `id` to the record that supersedes it. It keeps its fingerprint, so it shows as a conflict. */
export function moveDraft(id, successorId) {
  if (!drafts.has(id) || drafts.has(successorId)) return;
  drafts.set(successorId, drafts.get(id));
  drafts.delete(id);
}

/** Put `newElement` into the pane. For the same photo, keep the scroll position, the cursor and the loaded image. */
function displayRecord(newElement, isUserInitiated) {
  const oldElement = getElement();
  const elements = [oldElement, newElement];
  const isSamePhoto = oldElement && newElement && oldElement.dataset.photo === newElement.dataset.photo;
  const focusedElement = pane.contains(document.activeElement) && document.activeElement;
  const scrollTop = oldElement && $(".scroll", oldElement).scrollTop;
  if (isSamePhoto && ["id", "stamp"].every((name) => oldElement.dataset[name] === newElement.dataset[name])) {
    const isInBothOrNeither = (selector) => Boolean($(selector, oldElement)) === Boolean($(selector, newElement));
    if (["form", ".sources"].every(isInBothOrNeither)) return;
  } else if (isSamePhoto && !isUserInitiated && !oldElement.classList.contains("pending")) {
    lastChangeTime = performance.now();
    if (!drafts.has(selectedId)) showToast(i18n.updated);
  }
  if (!isSamePhoto) lastChangeTime = -Infinity;
  const [oldImage, newImage] = elements.map((element) => element && $("figure img", element));
  if (isSamePhoto && oldImage?.naturalWidth && oldImage.getAttribute("src") === newImage?.getAttribute("src")) {
    oldImage.alt = newImage.alt;
    newImage.replaceWith(oldImage); // images are not cached, so a new element would flicker
  }
  pane.replaceChildren(...(newElement ? [newElement] : []));
  applyClientState();
  if (isSamePhoto) $(".scroll", newElement).scrollTop = scrollTop;
  const field = isSamePhoto && focusedElement?.name && drafts.has(selectedId) && $(`#${focusedElement.name}`, pane);
  if (field) {
    field.focus({ preventScroll: true });
    field.setSelectionRange(focusedElement.selectionStart, focusedElement.selectionEnd);
  } else if (focusedElement) pane.focus();
  if (!isUserInitiated && focusedElement?.name && !field && drafts.size) suspendShortcuts();
}

/** Update the displayed record's fields, classes and conflict notice from `drafts` and `pendingDecisions`. */
export function applyClientState() {
  const element = getElement();
  if (element) {
    const { id, stamp: fingerprint } = element.dataset;
    if (pendingDecisions.get(id) !== fingerprint) pendingDecisions.delete(id);
    const draft = drafts.get(id);
    element.classList.toggle("pending", pendingDecisions.has(id));
    element.classList.toggle("editing", Boolean(draft && $("form", element)));
    for (const field of $$("textarea", element)) {
      const text = draft?.fields[field.name] ?? field.defaultValue;
      if (field.value !== text) field.value = text;
      validateLength(field);
    }
    for (const notice of $$(".conflict, .kept", element)) notice.hidden = !draft || draft.fingerprint === fingerprint;
  }
  dispatchChangeEvent();
}

/** Update the character counter of `field`, and mark the field invalid if its text is too long. */
function validateLength(field) {
  const length = [...field.value].length;
  const maxLength = Number(field.dataset.longest);
  const isTooLong = length > maxLength;
  const counterText = isTooLong ? `${length} / ${maxLength}` : length;
  $(`[data-count="${field.name}"]`, pane).textContent = formatMessage(i18n.length, counterText);
  field.setCustomValidity(isTooLong ? formatMessage(i18n.too_long, maxLength) : "");
}

const dispatchChangeEvent = () => document.dispatchEvent(new Event("recordchange"));

export const hasUnsavedText = (id) => Object.keys(drafts.get(id)?.fields ?? {}).length > 0;

/** Wait for the selected record to load, start a draft for it, and put the cursor at the end of field `name`. */
export async function editField(name) {
  suspendShortcuts();
  if (getElement()?.dataset.id !== selectedId) await loadPromise;
  const element = getElement();
  const field = $(`#${name}`, pane);
  if (!field || element.dataset.id !== selectedId || pendingDecisions.has(selectedId)) return;
  resumeShortcuts();
  if (!drafts.has(selectedId)) drafts.set(selectedId, { fingerprint: element.dataset.stamp, fields: {} });
  applyClientState();
  field.focus();
  field.setSelectionRange(field.value.length, field.value.length);
}

export function discardDraft() {
  drafts.delete(getElement()?.dataset.id);
  applyClientState();
  pane.focus();
}

pane.addEventListener("input", ({ target }) => {
  const { fields } = drafts.get(getElement().dataset.id);
  if (target.value === target.defaultValue) delete fields[target.name];
  else fields[target.name] = target.value;
  validateLength(target);
  dispatchChangeEvent();
});

pane.addEventListener("click", (event) => {
  const fieldName = event.target.closest("[data-edit]")?.dataset.edit;
  if (fieldName && getSelection().isCollapsed) editField(fieldName);
  const recordLink = event.target.closest("[data-open]");
  if (recordLink) {
    event.preventDefault();
    selectRecord(recordLink.dataset.open);
  }
});

/** Load record `id` as the editor's selection, and drop the previous record's draft if it has no changes. */
export function selectRecord(id) {
  if (id !== selectedId && !hasUnsavedText(selectedId)) drafts.delete(selectedId);
  return (loadPromise = loadRecord(id, true));
}

addEventListener("beforeunload", (event) => [...drafts.keys()].some(hasUnsavedText) && event.preventDefault());

actionHandlers.edit = () => editField("caption");
