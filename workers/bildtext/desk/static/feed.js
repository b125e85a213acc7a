// The list of records. Polling updates rows in place, and inserts new ones only while the editor is idle.
// A row's `data-stamp` is its record's fingerprint, and its `data-place` is its sort key.

import { $, $$, actionHandlers, createRequestTracker, debounce, formatMessage, i18n, language } from "./common.js";
import { limits, narrowViewport, parseHtml, showErrorToast, sendRequest, updateUrlParameters } from "./common.js";
import * as record from "./record.js";

const POLL_INTERVAL_MS = 1500;
const POLL_TIMEOUT_SECONDS = 10;
const FAST_POLL_INTERVAL_MS = 200;
const FAST_POLL_DURATION_MS = 3000;
const IDLE_THRESHOLD_MS = 4000;

const list = $("#rows");
const olderButton = $("#older");
const scroller = $("#scroller");
const searchInput = $("#search input");
const startLoadRequest = createRequestTracker();

const getRows = () => [...list.children];
const findRow = (id) => getRows().find((row) => row.dataset.id === id);
const initialParameters = new URLSearchParams(location.search);
let filter = {
  status: initialParameters.get("status") || "all",
  q: searchInput.value,
  before: initialParameters.get("before") || undefined,
};
let lastInputTime = -Infinity;
let fastPollingEndTime = 0;
let pollTimer;
let taskQueue = Promise.resolve();

/** Run `task` after all earlier ones, so that each response is applied to the rows for which it was requested. */
const enqueueTask = (task) => (taskQueue = taskQueue.then(task).catch(showErrorToast));

const buildQueryString = (values) => "?" + new URLSearchParams(Object.entries(values).filter(([, value]) => value));

/** Replace the list by the first page for the current filter with `overrides`, and select its first row. */
function loadPage(overrides) {
  const isLatest = startLoadRequest();
  return enqueueTask(async () => {
    if (!isLatest()) return;
    const newFilter = { ...filter, q: searchInput.value, before: undefined, ...overrides };
    const page = parseHtml(await sendRequest(buildQueryString(newFilter)));
    filter = newFilter;
    updateUrlParameters({ ...filter, status: filter.status === "all" ? "" : filter.status });
    const oldRows = new Map(getRows().map((row) => [row.dataset.id + row.dataset.stamp, row]));
    const newRows = $$("#rows > li", page).map((row) => oldRows.get(row.dataset.id + row.dataset.stamp) ?? row);
    list.replaceChildren(...newRows);
    for (const newLink of $$("#filters a", page)) {
      const link = $(`#filters [data-status="${newLink.dataset.status}"]`);
      link.href = newLink.getAttribute("href");
      link.ariaCurrent = newLink.ariaCurrent;
      link.innerHTML = newLink.innerHTML;
    }
    $("#empty").replaceWith($("#empty", page));
    olderButton.hidden = $("#older", page).hidden;
    $("#new").hidden = true;
    scroller.scrollTop = 0;
    await record.selectRecord(newRows[0]?.dataset.id);
  });
}

/** Append the next page, or replace the list by it if the list has reached `limits.rows`. */
function loadOlderRows() {
  const before = list.lastElementChild?.dataset.place;
  if (olderButton.hidden) return;
  if (getRows().length >= limits.rows) return loadPage({ before });
  return enqueueTask(async () => {
    if (list.lastElementChild?.dataset.place !== before) return;
    const page = parseHtml(await sendRequest(buildQueryString({ ...filter, before })));
    list.append(...$$("#rows > li", page).filter((row) => !findRow(row.dataset.id)));
    olderButton.hidden = $("#older", page).hidden;
    updateRowStates();
  });
}

/** Return whether rows can be inserted without shifting one that the editor is reading or pointing at. */
function canInsertRows() {
  const isHovered = scroller.matches(":hover") && matchMedia("(hover: hover)").matches;
  const isIdle = performance.now() - lastInputTime > IDLE_THRESHOLD_MS;
  return !getRows().length || (scroller.scrollTop === 0 && !isHovered && isIdle);
}

/** Post the client's state to `/feed` and apply the changes. New rows are only counted unless `insertNewRows`. */
async function syncFeed(insertNewRows) {
  const openRecord = record.getElement();
  const lastRow = list.lastElementChild;
  const fingerprints = Object.fromEntries(getRows().map(({ dataset }) => [dataset.id, dataset.stamp]));
  const clientState = {
    ...filter,
    rows: fingerprints,
    drafts: [...record.drafts.keys()],
    floor: lastRow && !olderButton.hidden ? lastRow.dataset.place : 0,
    take: insertNewRows,
    record: openRecord?.dataset.id,
  };
  let changes;
  try {
    changes = await sendRequest("feed", clientState, POLL_TIMEOUT_SECONDS);
  } catch {
    return setTextIfChanged($("#notice"), i18n.offline);
  }
  setTextIfChanged($("#notice"), changes.notice);
  const counts = { ...changes.counts, all: Object.values(changes.counts).reduce((sum, count) => sum + count) };
  for (const link of $$("#filters a")) {
    setTextIfChanged($("b", link), counts[link.dataset.status].toLocaleString(language));
  }
  document.title = counts.review ? `(${counts.review}) bildtext` : "bildtext";

  // The open record's draft is moved by `loadRecord`, which also restores the cursor.
  for (const [id, successorId] of Object.entries(changes.draft_heirs)) {
    if (id !== record.selectedId && id !== record.getElement()?.dataset.id) record.moveDraft(id, successorId);
  }
  for (const id of insertNewRows && changes.gap ? Object.keys(fingerprints) : changes.gone) findRow(id)?.remove();
  const receivedRows = new Map($$("li", parseHtml(changes.rows)).map((row) => [row.dataset.id, row]));
  for (const oldRow of getRows()) {
    const newRow = receivedRows.get(changes.heirs[oldRow.dataset.id] ?? oldRow.dataset.id);
    if (newRow) replaceRow(oldRow, newRow);
  }
  for (const [id, row] of receivedRows) if (!row.isConnected && !(id in fingerprints)) insertRow(row);
  if (insertNewRows && changes.new && changes.more) {
    for (const row of getRows().slice(limits.rows)) row.remove();
    olderButton.hidden = false;
  }
  $("#new").hidden = insertNewRows || !changes.new;
  setTextIfChanged($("#new span"), formatMessage(i18n.new, changes.gap ? `${changes.new}+` : changes.new));
  updateRowStates();

  if (!record.selectedId && getRows().length) record.loadRecord(getRows()[0].dataset.id);
  if (Object.values(changes.draft_heirs).includes(record.getElement()?.dataset.id)) record.applyClientState();
  if (!openRecord || record.selectedId !== openRecord.dataset.id) return;
  const isStale = changes.stamp ? changes.stamp !== openRecord.dataset.stamp : changes.gone.includes(record.selectedId);
  if (isStale || (changes.stamp && "partial" in openRecord.dataset)) record.loadRecord(record.selectedId);
}

function setTextIfChanged(element, text) {
  if (element.textContent !== text) element.textContent = text; // a screen reader announces every assignment
}

/** Replace `oldRow` by `newRow`, keeping its position, its focus and its loaded image. */
function replaceRow(oldRow, newRow) {
  const [oldImage, newImage] = [$("img", oldRow), $("img", newRow)];
  if (oldImage?.naturalWidth && oldImage.getAttribute("src") === newImage?.getAttribute("src")) {
    newImage.replaceWith(oldImage);
  }
  const { id, stamp, place } = oldRow.dataset;
  if (record.pendingDecisions.get(id) === stamp) record.pendingDecisions.delete(id);
  const hadFocus = oldRow.contains(document.activeElement);
  newRow.dataset.place = place;
  oldRow.replaceWith(newRow);
  if (hadFocus) $("a", newRow).focus({ preventScroll: true });
}

function insertRow(row) {
  const sortKey = BigInt(row.dataset.place);
  row.classList.add("arrived");
  list.insertBefore(row, getRows().find((otherRow) => BigInt(otherRow.dataset.place) < sortKey) ?? null);
}

/** Set each row's classes and ARIA state from the selection, the drafts, the pending decisions and the filter. */
function updateRowStates() {
  const selectedRow = findRow(record.selectedId);
  for (const row of getRows()) {
    const { id, stamp, status } = row.dataset;
    const link = $("a", row);
    link.ariaCurrent = row === selectedRow ? "true" : null;
    link.tabIndex = row === (selectedRow ?? list.firstElementChild) ? 0 : -1;
    row.classList.toggle("typed", record.hasUnsavedText(id));
    row.classList.toggle("pending", record.pendingDecisions.get(id) === stamp);
    row.classList.toggle("done", filter.status !== "all" && status !== filter.status);
  }
}

async function pollFeed() {
  await enqueueTask(() => syncFeed(canInsertRows()));
  clearTimeout(pollTimer);
  pollTimer = setTimeout(pollFeed, performance.now() < fastPollingEndTime ? FAST_POLL_INTERVAL_MS : POLL_INTERVAL_MS);
}

/** Poll now, and then at a shorter interval for FAST_POLL_DURATION_MS. Call it when a new record is expected. */
export function startFastPolling() {
  fastPollingEndTime = performance.now() + FAST_POLL_DURATION_MS;
  pollFeed();
}

export function selectRow(id) {
  const row = findRow(id);
  row?.scrollIntoView({ block: "nearest" });
  if (row && !narrowViewport.matches) $("a", row).focus({ preventScroll: true });
  return record.selectRecord(id);
}

/** Select the row at `offset` from the selected one, loading older rows at the end of the list. */
export async function moveSelection(offset) {
  const findTargetRow = () => getRows()[getRows().indexOf(findRow(record.selectedId)) + offset];
  if (offset > 0 && !findTargetRow()) {
    const initialId = record.selectedId;
    await loadOlderRows();
    if (record.selectedId !== initialId) return;
  }
  const row = findRow(record.selectedId) ? findTargetRow() : getRows()[0];
  if (row) await selectRow(row.dataset.id);
}

async function selectNewestRow() {
  await (filter.before ? loadPage({}) : enqueueTask(() => syncFeed(true)));
  scroller.scrollTop = 0;
  if (getRows().length) selectRow(getRows()[0].dataset.id);
}

const scheduleSearch = debounce(() => loadPage({}), 200);
searchInput.addEventListener("input", scheduleSearch);
$("#search").addEventListener("submit", (event) => {
  event.preventDefault();
  scheduleSearch.cancel();
  loadPage({}).then(() => $("a", list)?.focus());
});

$("#feed").addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.dataset.status) return loadPage({ status: link.dataset.status });
  if (narrowViewport.matches) updateUrlParameters({}, "pushState");
  selectRow(link.parentElement.dataset.id).then(() => {
    document.body.classList.add("reading");
    if (narrowViewport.matches) $("#detail").focus();
  });
});

/** Switch a narrow viewport from the record pane back to the list. */
function showList() {
  document.body.classList.remove("reading");
  findRow(record.selectedId)?.scrollIntoView({ block: "nearest" });
}

for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => (lastInputTime = performance.now()));
addEventListener("popstate", showList);
document.addEventListener("recordchange", updateRowStates);
document.addEventListener("visibilitychange", pollFeed);
Object.assign(actionHandlers, { older: loadOlderRows, new: selectNewestRow, back: showList });
updateRowStates();
pollFeed();
