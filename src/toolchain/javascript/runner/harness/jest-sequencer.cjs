// @ts-check
// Chooses Jest's files, and has each one run by `jest-runner.cjs`. No flag adds to the project's own settings.
"use strict";

const { chooseFiles } = require("./session.cjs");

/** @typedef {{ path: string, context: { config: Record<string, unknown> } }} TestFile */

module.exports = class Sequencer {
  /** @param {TestFile[]} all */
  sort(all) {
    for (const context of new Set(all.map((file) => file.context))) {
      const testRunner = require.resolve("./jest-runner.cjs");
      context.config = { ...context.config, testRunner, ownTestRunner: context.config.testRunner };
    }
    const byPath = [...all].sort((one, other) => (one.path < other.path ? -1 : 1));
    return chooseFiles(byPath, (file) => file.path);
  }

  cacheResults() {}
};
