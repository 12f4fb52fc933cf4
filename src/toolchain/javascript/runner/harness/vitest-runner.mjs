// @ts-check
// Vitest's own runner, which also chooses the tests of a file and records each one.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const require = createRequire(import.meta.url);
const { arrange, pathOf, report } = require("./session.cjs");
const { attach, enter, recordPackages } = require("./trace.cjs");

/** The class moved from `vitest/runners` to `vitest` in 4.1. */
async function ownRunner() {
  const folder = String(process.env.GREENKEEP_VITEST);
  const [major, minor] = JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).version.split(".");
  const hasMoved = major * 100 + Number(minor) >= 401;
  const module = await import(pathToFileURL(join(folder, "dist", hasMoved ? "index.js" : "runners.js")).href);
  return hasMoved ? module.TestRunner : module.VitestTestRunner;
}

/**
 * The error of a test, or of a hook of a suite around it.
 * @param {any} task
 * @returns {unknown}
 */
function errorOf(task) {
  if (!task || task.filepath) return undefined;
  return (task.result?.state === "fail" && task.result.errors?.[0]) || errorOf(task.suite);
}

export default class Runner extends (await ownRunner()) {
  /** @type {Map<any, string>} */
  #ids = new Map();

  /** @param {any[]} rest */
  async onBeforeCollect(...rest) {
    attach(globalThis);
    await super.onBeforeCollect?.(...rest);
  }

  /** @param {any} suite */
  async onBeforeRunSuite(suite) {
    if (suite.filepath) {
      this.#ids = arrange(suite, {
        children: (task) => (task.type === "suite" ? [task.tasks] : undefined),
        title: (task) => task.name,
        file: () => pathOf(suite.filepath),
        skip: (test) => Object.assign(test, { mode: "skip", result: undefined }),
      });
    }
    await super.onBeforeRunSuite?.(suite);
  }

  /** @param {any} test */
  async onBeforeRunTask(test) {
    enter(this.#ids.get(test) ?? "");
    await super.onBeforeRunTask?.(test);
  }

  /** @param {any} test */
  async onAfterRunTask(test) {
    await super.onAfterRunTask?.(test);
    enter("");
    this.#report(test);
  }

  /** @param {any} suite */
  async onAfterRunSuite(suite) {
    await super.onAfterRunSuite?.(suite);
    if (!suite.filepath) return;
    enter("");
    // A skipped test has no event, and a hook may fail after its tests have passed.
    for (const test of this.#ids.keys()) this.#report(test);
    recordPackages();
  }

  /** @param {any} test */
  #report(test) {
    const id = this.#ids.get(test);
    if (id === undefined) return;
    const { state, duration, retryCount } = test.result ?? {};
    const error = errorOf(test);
    // A test that is expected to fail, or passes only when it is run again, has proved nothing.
    const hasProved = state === "pass" && !test.fails && !retryCount;
    const status = error || state === "fail" ? "failed" : hasProved ? "passed" : "skipped";
    report(id, status, duration, error);
    if (status === "failed") this.#ids.delete(test);
  }
}
