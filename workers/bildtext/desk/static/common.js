// DOM, HTTP and formatting functions. The server renders and escapes all markup; the scripts only insert it.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
export const { i18n, limits } = JSON.parse($("#setup").textContent);
export const formatMessage = (template, value) => template.replace("{}", () => value);
export const language = document.documentElement.lang;
export const narrowViewport = matchMedia("(max-width: 760px)");

/** Click handlers, keyed by a button's `data-do` attribute. Each module registers its own. */
export const actionHandlers = {};

export class RequestError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * GET `path`, or POST `body` to it, and return the response's JSON or text.
 * Throws a RequestError whose message can be shown to the editor; its status is 0 after a network error or timeout.
 */
export async function sendRequest(path, body, timeoutSeconds = 70) {
  const isJson = body && !(body instanceof FormData);
  // The base is not `location.href`, because fetch rejects a URL that contains a password.
  const url = new URL(path, location.origin + location.pathname);
  url.searchParams.set("in", language);
  let response, text;
  try {
    response = await fetch(url, {
      method: body ? "POST" : "GET",
      body: isJson ? JSON.stringify(body) : body,
      headers: isJson ? { "Content-Type": "application/json" } : {},
      signal: AbortSignal.timeout(1000 * timeoutSeconds),
    });
    text = await response.text();
  } catch {
    throw new RequestError(i18n.offline, 0);
  }
  const content = response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : text;
  const { ok, status } = response;
  if (ok) return content;
  if (status === 409) throw new RequestError(content.detail, status);
  const message = status >= 500 ? i18n.unavailable : formatMessage(i18n.refused, content.detail ?? status);
  throw new RequestError(message, status);
}

/** Parse `html` into a DocumentFragment, with its times localized. */
export function parseHtml(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  localizeTimes(template.content);
  return template.content;
}

const locale = navigator.languages.find((tag) => tag.startsWith(language)) ?? language;
const timeFormat = new Intl.DateTimeFormat(locale, { timeStyle: "short" });
const dateTimeFormat = new Intl.DateTimeFormat(locale, { dateStyle: "short", timeStyle: "short" });

/** Rewrite each `<time>` under `root` in the browser's time zone, omitting the date if it is today's. */
export function localizeTimes(root) {
  for (const element of $$("time", root)) {
    const date = new Date(element.dateTime);
    const isToday = date.toDateString() === new Date().toDateString();
    element.textContent = (isToday ? timeFormat : dateTimeFormat).format(date);
    element.title = date.toLocaleString(locale);
  }
}

let toastTimer;

export function showToast(text, { canUndo = false, isError = false } = {}) {
  const toast = $("#toast");
  $("span", toast).textContent = text;
  $("button", toast).hidden = !canUndo;
  toast.className = isError ? "visible problem" : "visible";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.className = ""), isError ? 12000 : 6000);
}

export const showErrorToast = (error) => showToast(error.message, { isError: true });

/**
 * Return a function to call at the start of each request. That call returns a predicate which is true until the next
 * request starts, so that a response that arrives out of order can be ignored.
 */
export function createRequestTracker() {
  let latestId = 0;
  return () => {
    const requestId = ++latestId;
    return () => requestId === latestId;
  };
}

/** Return a function that runs `callback` `delayMs` after its last call. Its `cancel()` drops a scheduled run. */
export function debounce(callback, delayMs) {
  let timer;
  const scheduleCallback = () => {
    clearTimeout(timer);
    timer = setTimeout(callback, delayMs);
  };
  scheduleCallback.cancel = () => clearTimeout(timer);
  return scheduleCallback;
}

// Keystrokes intended for a text field that was just removed, or has not loaded yet, must not trigger shortcuts.
const SHORTCUT_SUSPENSION_MS = 2000;
let shortcutsSuspendedUntil = 0;
export const suspendShortcuts = () => (shortcutsSuspendedUntil = performance.now() + SHORTCUT_SUSPENSION_MS);
export const resumeShortcuts = () => (shortcutsSuspendedUntil = 0);
export const areShortcutsSuspended = () => performance.now() < shortcutsSuspendedUntil;

/** Set `parameters` in the page's URL without navigating. A falsy value removes its parameter. */
export function updateUrlParameters(parameters, historyMethod = "replaceState") {
  const url = new URL(location);
  for (const [name, value] of Object.entries(parameters)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history[historyMethod](null, "", url);
}
