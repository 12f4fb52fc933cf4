// The server makes the pages. This sends actions with the token, keeps the page fresh, and adds keys.
"use strict";

const root = document.documentElement;
const byId = (id) => document.getElementById(id);
if (localStorage.theme) root.dataset.theme = localStorage.theme;

// Not a cookie: those go to every port of a host, and so to any other local server.
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  localStorage.token = token;
  history.replaceState(null, "", location.pathname + location.search);
}
takeToken();
addEventListener("hashchange", takeToken);

let toastTimer;
function say(words, isBad) {
  Object.assign(byId("toast"), { textContent: words, className: isBad ? "bad" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), isBad ? 10000 : 4000);
}

async function refresh() {
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  const focused = document.activeElement.id;
  if (page.getElementById("live").isEqualNode(byId("live"))) return;
  byId("live").replaceWith(page.getElementById("live"));
  if (focused) (byId(focused) ?? byId("main")).focus({ preventScroll: true });
}

const ENDINGS = { 0: "Finished.", 1: "Finished: a repository has a problem.", 75: "Cut short by an outage." };

function logLine(text) {
  const kinds = [[/^ {4}(@@|--- |\+\+\+ )|^hint:/, "hunk"], [/^ {4}\+/, "added"], [/^ {4}-|^error:/, "removed"]];
  const className = kinds.find(([pattern]) => pattern.test(text))?.[1] ?? "same";
  return Object.assign(document.createElement("span"), { className, textContent: text + "\n" });
}

async function showLog() {
  const { running, exit_code: code, log: text } = await (await fetch("/api/dry-run")).json();
  const log = byId("log");
  byId("start").disabled = running;
  byId("stop").disabled = !running;
  const progress = running ? "Running…" : code === null ? "" : (ENDINGS[code] ?? `Ended with exit code ${code}.`);
  if (byId("progress").textContent !== progress) byId("progress").textContent = progress;
  if (!text || text.trimEnd() === log.textContent.trimEnd()) return;
  const follows = log.scrollTop + log.clientHeight >= log.scrollHeight - 40;
  log.replaceChildren(...text.trimEnd().split("\n").map(logLine));
  if (follows) log.scrollTop = log.scrollHeight;
}

addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  form.closest("dialog")?.close();
  try {
    const headers = { Authorization: `Bearer ${localStorage.token}` };
    const reply = await fetch(form.action, { method: "POST", headers, body: new URLSearchParams(new FormData(form)) });
    if (!reply.ok) return say(await reply.text(), true);
    if (form.dataset.then) return location.assign(form.dataset.then);
    if (!form.closest(".toolbar")) await refresh();
    if (byId("log")) await showLog();
    say(await reply.text());
  } catch {
    say("The dashboard does not answer. Start it again with `greenkeep ui`.", true);
  }
});

addEventListener("click", ({ target }) => {
  if (target.id === "theme") {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
  } else if (target.dataset.opens) {
    const dialog = byId(target.dataset.opens);
    dialog.querySelector("form").reset();
    if (target.dataset.finding) dialog.querySelector("[name=id]").value = target.dataset.finding;
    dialog.showModal();
  } else if ("closes" in target.dataset) {
    target.closest("dialog").close();
  }
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, dialog")) return;
  const wanted = [...document.querySelectorAll("[data-key]")].find((it) => it.dataset.key === event.key);
  if (!wanted && event.key !== "/") return;
  event.preventDefault();
  if (!wanted) location.assign("/findings#search");
  else if (wanted.matches("input")) wanted.select();
  else wanted.click();
});

addEventListener("DOMContentLoaded", () => {
  const isInUse = () => document.querySelector("dialog[open], #live :focus-visible") || !getSelection().isCollapsed;
  const update = byId("log") ? showLog : async () => isInUse() || refresh();
  // A dashboard that has stopped leaves its last page standing.
  const tick = () => document.hidden || update().catch(() => {});
  setInterval(tick, byId("log") ? 500 : 10000);
  if (byId("log")) tick();
});
