// The server makes the pages. This asks for them and sends actions with the token, keeps the page fresh, and adds keys.
"use strict";

const root = document.documentElement;
/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
if (localStorage.theme) root.dataset.theme = localStorage.theme;

/**
 * The token is not a cookie: those go to every port of a host, and so to any other local server.
 * @param {string} address
 * @param {RequestInit} options
 * @param {string} token
 */
function ask(address, options = {}, token = localStorage.token) {
  return fetch(address, { ...options, headers: { Authorization: `Bearer ${token}` } });
}

// A link's token is kept only if it works, so that an old bookmark does not sign the other tabs out.
async function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  const reply = await ask("/api/dry-run", { method: "HEAD" }, encodeURIComponent(token));
  if (reply.status !== 401) localStorage.token = token;
}

/** @type {ReturnType<typeof setTimeout> | undefined} */
let toastTimer;

/** @param {string} words */
function say(words, isBad = false) {
  Object.assign(byId("toast"), { textContent: words, className: isBad ? "bad" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), isBad ? 10000 : 4000);
}

const sayUnreachable = () => say("The dashboard does not answer. Start it again with `greenkeep ui`.", true);

// The last page must not stay standing, since it may say that nothing needs you.
function showUnreachable() {
  /** @type {(name: string, textContent: string) => HTMLElement} */
  const element = (name, textContent) => Object.assign(document.createElement(name), { textContent });
  const notice = Object.assign(document.createElement("section"), { className: "welcome" });
  notice.append(
    element("h1", "The dashboard does not answer"),
    element("p", "Start it again with “greenkeep ui”. Until then, “greenkeep status” shows what needs you."),
  );
  byId("main").replaceChildren(notice);
  document.title = "No answer · greenkeep";
}

const patience = () => ({ signal: AbortSignal.timeout(30000) });

/**
 * Finds the same control in the next version of the page.
 * @param {Element | null} element
 */
function selectorOf(element) {
  for (const name of ["id", "data-control", "href"]) {
    const value = element?.closest("#live") && element.getAttribute(name);
    if (value) return `#live [${name}="${CSS.escape(value)}"]`;
  }
  return undefined;
}

async function refresh() {
  const reply = await ask(location.href, patience());
  const text = await reply.text();
  const page = new DOMParser().parseFromString(text, "text/html");
  const live = page.getElementById("live");
  if (!live) return say(text, true);
  if (reply.status === 401) page.getElementById("locked")?.removeAttribute("hidden");
  document.title = page.title;
  const focused = selectorOf(document.activeElement);
  if (live.isEqualNode(byId("live"))) return;
  byId("live").replaceWith(live);
  if (focused) /** @type {HTMLElement} */ (document.querySelector(focused) ?? byId("main")).focus({ preventScroll: true });
}

/** @type {Record<number, string>} */
const ENDINGS = { 0: "Finished.", 1: "Finished: a repository has a problem.", 75: "Cut short by an outage." };

/** @param {string} text */
function logLine(text) {
  /** @type {[RegExp, string][]} */
  const kinds = [[/^ {4}(@@|--- |\+\+\+ )|^hint:/, "hunk"], [/^ {4}\+/, "added"], [/^ {4}-|^error:/, "removed"]];
  const className = kinds.find(([pattern]) => pattern.test(text))?.[1] ?? "same";
  return Object.assign(document.createElement("span"), { className, textContent: text + "\n" });
}

async function showLog() {
  const reply = await ask("/api/dry-run");
  if (reply.status === 401) return refresh();
  const { running, exit_code: code, log: text } = await reply.json();
  const log = byId("log");
  byId("start").toggleAttribute("disabled", running);
  byId("stop").toggleAttribute("disabled", !running);
  const progress = running ? "Running…" : code === null ? "" : (ENDINGS[code] ?? `Ended with exit code ${code}.`);
  if (byId("progress").textContent !== progress) byId("progress").textContent = progress;
  if (!text || text.trimEnd() === log.textContent.trimEnd()) return;
  const follows = log.scrollTop + log.clientHeight >= log.scrollHeight - 40;
  log.replaceChildren(...text.trimEnd().split("\n").map(logLine));
  if (follows) log.scrollTop = log.scrollHeight;
}

addEventListener("submit", async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.method !== "post") return;
  event.preventDefault();
  form.closest("dialog")?.close();
  try {
    const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
    const reply = await ask(form.action, { method: "POST", body });
    if (reply.ok && form.dataset.then) return location.assign(form.dataset.then);
    if (!form.closest(".toolbar")) await refresh();
    if (byId("log")) await showLog();
    say(await reply.text(), !reply.ok);
  } catch {
    sayUnreachable();
  }
});

addEventListener("click", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  // By the second click of a double click, another row's button or a dialog may be under the pointer.
  if (event.detail > 1 && target.closest("button:not(#theme)")) {
    event.preventDefault();
  } else if (target.id === "theme") {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
  } else if (target.dataset.opens) {
    const dialog = /** @type {HTMLDialogElement} */ (byId(target.dataset.opens));
    dialog.querySelector("form")?.reset();
    const field = dialog.querySelector("[name=id]");
    if (target.dataset.finding && field instanceof HTMLInputElement) field.value = target.dataset.finding;
    byId("ignore-warning").textContent = target.dataset.warning ?? "";
    dialog.showModal();
  } else if ("closes" in target.dataset) {
    target.closest("dialog")?.close();
  }
});

addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, select, dialog")) return;
  /** @type {NodeListOf<HTMLElement>} */
  const withKeys = document.querySelectorAll("[data-key]");
  const wanted = [...withKeys].find((it) => it.dataset.key === event.key);
  if (!wanted && event.key !== "/") return;
  event.preventDefault();
  if (!wanted) location.assign("/findings#search");
  else if (wanted instanceof HTMLInputElement) wanted.select();
  else wanted.click();
});

// Every address first gives the locked page, which this replaces.
async function unlock() {
  await takeToken();
  await refresh();
  byId(location.hash.slice(1))?.focus();
  if (byId("log")) await showLog();
}

addEventListener("hashchange", () => location.hash.startsWith("#token=") && unlock().catch(sayUnreachable));

addEventListener("DOMContentLoaded", () => {
  unlock().catch(sayUnreachable);
  const isInUse = () => document.querySelector("dialog[open], #live :is(input, pre):focus") || !getSelection()?.isCollapsed;
  // A page that is in use is left as it is, but only while the dashboard answers.
  const update = () => (isInUse() ? ask("/icon.svg", { ...patience(), cache: "no-store" }) : refresh());
  const tick = () => document.hidden || byId("log") || update().catch(showUnreachable);
  setInterval(() => document.hidden || !byId("log") || showLog().catch(showUnreachable), 500);
  setInterval(tick, 10000);
  document.addEventListener("visibilitychange", tick);
});
