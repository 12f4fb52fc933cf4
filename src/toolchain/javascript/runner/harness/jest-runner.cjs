// @ts-check
// Runs one file with the project's own test runner, and listens to the events of jest-circus.
"use strict";

const { arrange, pathOf, report, request } = require("./session.cjs");
const { attach, enter, recordPackages } = require("./trace.cjs");

/**
 * @param {string} file
 * @returns {(event: any, state: any) => void}
 */
function listener(file) {
  /** @type {Map<any, string>} */
  let ids = new Map();
  return ({ name, test }, state) => {
    if (name === "run_start") {
      ids = arrange(state.rootDescribeBlock, {
        children: (node) => node.children && [node.children],
        title: (node) => node.name,
        file: () => file,
        skip: (test) => (test.mode = "skip"),
      });
    }
    const id = ids.get(test);
    if (id === undefined) return;
    if (name === "test_start") enter(id);
    if (!["test_done", "test_skip", "test_todo"].includes(name)) return;
    enter("");
    if (name === "test_done" && test.errors.length > 0) {
      report(id, "failed", test.duration, [test.errors[0]].flat().find(Boolean));
      if (request.stopsAtFailure) for (const other of ids.keys()) other.mode = "skip";
    } else {
      report(id, name === "test_done" && !test.failing ? "passed" : "skipped", test.duration);
    }
  };
}

/** @type {(globalConfig: unknown, config: any, environment: any, runtime: unknown, file: string, ...rest: unknown[]) => Promise<unknown>} */
module.exports = async (globalConfig, config, environment, runtime, file, ...rest) => {
  if (/jasmine/.test(config.ownTestRunner)) throw new Error("greenkeep needs jest-circus, the default since Jest 27");
  const listen = listener(pathOf(file));
  const own = environment.handleTestEvent?.bind(environment);
  /** @type {(event: unknown, state: unknown) => unknown} */
  environment.handleTestEvent = (event, state) => {
    listen(event, state);
    return own?.(event, state);
  };
  attach(environment.global);
  const run = require(config.ownTestRunner);
  try {
    return await (run.default ?? run)(globalConfig, config, environment, runtime, file, ...rest);
  } finally {
    recordPackages();
  }
};
