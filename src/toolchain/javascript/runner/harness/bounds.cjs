// @ts-check
// Fails a new test that is harmless only in the sandbox: once merged, it runs among its owner's files.
// It catches a careless test, and is no barrier.
"use strict";

const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const { syncBuiltinESMExports } = require("node:module");
const { fileURLToPath } = require("node:url");

const HOME = String(process.env.HOME);
const ROOT = String(process.env.GREENKEEP_BOUNDS);

const READS = ["access", "createReadStream", "exists", "lstat", "open", "opendir", "readdir", "readFile", "stat"];
/** The places of the arguments that each one changes. */
const WRITES = {
  appendFile: [0], copyFile: [1], cp: [1], createWriteStream: [0], mkdir: [0], rename: [0, 1], rm: [0], rmdir: [0],
  truncate: [0], unlink: [0], writeFile: [0],
};

/**
 * @param {unknown} file
 * @param {boolean} writes
 * @returns {string | undefined} What is wrong with that.
 */
function trespass(file, writes) {
  const name = file instanceof URL ? fileURLToPath(file) : file;
  if (typeof name !== "string" || name.includes("node_modules")) return undefined;
  const whole = path.resolve(name);
  const isIn = (/** @type {string} */ folder) => (whole + path.sep).startsWith(folder + path.sep);
  if (isIn(HOME)) return `it uses ~/${path.relative(HOME, whole)}, which would be the owner's own`;
  return writes && isIn(ROOT) ? `it changes ${path.relative(ROOT, whole)} in the repository's folder` : undefined;
}

/** @param {() => string} runningTest */
function watch(runningTest) {
  /** @type {(owner: any, name: string, judge: (given: unknown[]) => string | undefined) => void} */
  const guard = (owner, name, judge) => {
    if (!owner[name]) return;
    owner[name] = new Proxy(owner[name], {
      apply(real, self, given) {
        const why = runningTest() && judge(given);
        if (why) require("./session.cjs").report(runningTest(), "failed", 0, why);
        return Reflect.apply(real, self, given);
      },
    });
  };
  /** @type {(name: string, places: number[], writes: boolean) => void} */
  const guardFiles = (name, places, writes) => {
    for (const [owner, own] of [[fs, name], [fs, `${name}Sync`], [fs.promises, name]]) {
      guard(owner, String(own), (given) => places.map((place) => trespass(given[place], writes)).find(Boolean));
    }
  };
  for (const name of READS) guardFiles(name, [0], false);
  for (const [name, places] of Object.entries(WRITES)) guardFiles(name, places, true);
  guard(net.Socket.prototype, "connect", () => "it uses the network");
  syncBuiltinESMExports();
}

module.exports = { watch };
