// @ts-check
// Records what only Jest's main process sees: failures outside a test's own events, and the end of the run.
"use strict";

const { finish, pathOf, report } = require("./session.cjs");

module.exports = class Reporter {
  /**
   * @param {{ path: string }} file
   * @param {{ testExecError?: { message?: string }, failureMessage?: string }} result
   */
  onTestResult(file, { testExecError, failureMessage }) {
    if (!testExecError) return;
    report(pathOf(file.path), "failed", 0, testExecError.message ? testExecError : failureMessage);
  }

  onRunComplete() {
    finish();
  }
};
