// @ts-check
// Loaded first by `node --test` for each file. It ends the process of an unwanted file, and gives the others
// `node-test.cjs` in place of `node:test`.
"use strict";

const Module = /** @type {any} */ (require("node:module"));
const { pathToFileURL } = require("node:url");
const { isMainThread } = require("node:worker_threads");

function standIn() {
  const path = require.resolve("./node-test.cjs");
  const test = require(path);
  const load = Module._load;
  Module._load = function (/** @type {string} */ name, /** @type {unknown[]} */ ...rest) {
    return name === "node:test" ? test : load.call(this, name, ...rest);
  };

  const source = `import standIn from ${JSON.stringify(pathToFileURL(path))};
    export default standIn;
    export const { ${Object.keys(test).join(", ")} } = standIn;`;
  const url = `data:text/javascript,${encodeURIComponent(source)}`;
  /** @type {(name: string, context: { conditions: string[] }, next: Function) => unknown} */
  const resolve = (name, context, next) =>
    name === "node:test" && [...context.conditions].includes("import") ? { url, shortCircuit: true } : next(name, context);
  if (Module.registerHooks) {
    Module.registerHooks({ resolve });
  } else {
    const hooks = `const url = ${JSON.stringify(url)}; export const resolve = ${resolve};`;
    Module.register(`data:text/javascript,${encodeURIComponent(hooks)}`);
  }
}

// A process that a test forks gets the same flags, and is left alone.
if (isMainThread && process.env.NODE_TEST_CONTEXT && !process.env.GREENKEEP_TEST_FILE) {
  process.env.GREENKEEP_TEST_FILE = process.argv[1];
  if (require("./session.cjs").chooseFiles([process.argv[1]], String).length === 0) process.exit(0);
  standIn();
}
