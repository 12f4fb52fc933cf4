// @ts-check
// Chooses Mocha's files and tests, and listens to its runner. The project's own reporter stays.
"use strict";

const { readFileSync } = require("node:fs");
const { arrange, chooseFiles, finish, mayLoad, pathOf, report, reportError } = require("./session.cjs");
const { enter } = require("./trace.cjs");

const exported = require(require.resolve("mocha", { paths: [process.cwd()] }));
const Mocha = exported.default ?? exported;
const { loadFilesAsync } = Mocha.prototype;
const { run } = Mocha.Runner.prototype;

/** @type {Set<string>} */
const unloaded = new Set();

/**
 * A file with no tests may hold hooks for the others.
 * @param {string} file
 */
function isSetUp(file) {
  return mayLoad(file) && !/\b(it|test|specify)\)?\s*[.(]/.test(readFileSync(file, "utf8"));
}

// One at a time, since Mocha gives up at the first file that does not load.
Mocha.prototype.loadFilesAsync = async function (/** @type {unknown[]} */ ...options) {
  Mocha.prototype.loadFilesAsync = loadFilesAsync;
  const chosen = chooseFiles(this.files, String);
  const setUp = this.files.filter((/** @type {string} */ file) => !chosen.includes(file) && isSetUp(file));
  for (const file of [...setUp, ...chosen]) {
    this.files = [file];
    try {
      await loadFilesAsync.apply(this, options);
    } catch (error) {
      console.error(error);
      unloaded.add(pathOf(file));
      report(pathOf(file), "failed", 0, error);
    }
  }
  this.files = [...setUp, ...chosen];
};

/**
 * @param {any} suite
 * @param {(test: any) => boolean} isKept
 */
function prune(suite, isKept) {
  suite.tests = suite.tests.filter(isKept);
  for (const inner of suite.suites) prune(inner, isKept);
}

Mocha.Runner.prototype.run = function (/** @type {unknown[]} */ ...options) {
  Mocha.Runner.prototype.run = run;
  prune(this.suite, (test) => !unloaded.has(pathOf(test.file ?? "")));
  const ids = arrange(this.suite, {
    children: (node) => node.tests && [node.tests, node.suites],
    title: (node) => node.title,
    file: (test) => pathOf(test.file ?? ""),
    skip: () => {},
  });
  prune(this.suite, (test) => ids.has(test));
  listen(this, ids);
  return run.apply(this, options);
};

/**
 * @param {any} runner
 * @param {Map<any, string>} ids
 */
function listen(runner, ids) {
  const unreported = new Set(ids.values());
  const idOf = (/** @type {any} */ test) => ids.get(test?.retriedTest?.() ?? test);
  /** @type {(test: any, status: import("./session.cjs").Status, error?: unknown) => void} */
  const end = (test, status, error) => {
    const id = idOf(test);
    if (id === undefined) return;
    unreported.delete(id);
    report(id, status, test.duration, error);
  };
  /** @type {unknown} */
  let latest;
  runner.on("test", (/** @type {any} */ test) => {
    latest = test;
    enter(idOf(test) ?? "");
  });
  // Mocha passes over such a rejection, which would end a real program.
  process.on("unhandledRejection", (error) => end(latest, "failed", error));
  runner.on("suite", () => enter(""));
  runner.on("suite end", () => enter(""));
  // A test that passes only when it is run again has proved nothing.
  runner.on("pass", (/** @type {any} */ test) => end(test, test.currentRetry() > 0 ? "skipped" : "passed"));
  runner.on("fail", (/** @type {any} */ failed, /** @type {unknown} */ error) => {
    if (idOf(failed)) return end(failed, "failed", error);
    const blamed = [];
    if (failed.type === "hook") {
      failed.parent.eachTest((/** @type {any} */ test) => unreported.has(idOf(test) ?? "") && blamed.push(test));
      if (failed.ctx?.currentTest) blamed.push(failed.ctx.currentTest);
    }
    for (const test of blamed) end(test, "failed", error);
    if (blamed.length === 0) reportError(error);
  });
  runner.on("end", () => {
    // They are pending, or `.only` or `--grep` passed them over.
    for (const id of unreported) report(id, "skipped");
    finish();
  });
}
