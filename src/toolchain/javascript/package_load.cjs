// @ts-check
// Loads the package that is named as its argument, and prints a JSON list of what that changed outside the package.
"use strict";

const SHARED_MODULES = ["child_process", "dns", "events", "fs", "http", "https", "module", "net", "stream", "tls"];
const DEPTH = 3;
/** Loading it first sets Node's loader up. */
const EMPTY_MODULE = "data:text/javascript,";
/** Node's own records, which any loading changes. */
const BOOKKEEPING = /^(?:process\.moduleLoadList|(?:globalThis\.)?module\.(?:_cache|_pathCache|children)|.*\.cache)$/;

/**
 * Each property that can be reached from a shared object, by its path. No getter is called.
 * @param {[string, unknown][]} roots
 * @returns {Map<string, unknown[]>}
 */
function properties(roots) {
  const found = new Map();
  const seen = new Set();
  let level = roots;
  for (let depth = 0; depth < DEPTH; depth++) {
    /** @type {[string, unknown][]} */
    const next = [];
    for (const [path, object] of level) {
      if (Object(object) !== object || seen.has(object) || BOOKKEEPING.test(path)) continue;
      seen.add(object);
      for (const key of Reflect.ownKeys(Object(object))) {
        const { value, get, set } = Object.getOwnPropertyDescriptor(object, key) ?? {};
        found.set(`${path}.${String(key)}`, [value, get, set]);
        next.push([`${path}.${String(key)}`, value]);
      }
    }
    level = next;
  }
  return found;
}

/** @param {string} name */
async function tryLoading(name) {
  /** @type {[string, unknown][]} */
  const roots = [["process", process], ["globalThis", globalThis]];
  for (const shared of SHARED_MODULES) roots.push([shared, require(`node:${shared}`)]);
  // Node makes these only when they are first read, which would look like a change.
  for (const key of Reflect.ownKeys(globalThis)) {
    const { get, enumerable } = Object.getOwnPropertyDescriptor(globalThis, key) ?? {};
    if (get && (enumerable || /^[A-Z]/.test(String(key))) && !String(key).endsWith("Storage")) get.call(globalThis);
  }
  const { stdout, stderr } = process;
  await import(EMPTY_MODULE);

  const before = properties(roots);
  const activeBefore = process.getActiveResourcesInfo();
  await import(name);
  const active = process.getActiveResourcesInfo();
  const after = properties(roots);

  const isSame = (/** @type {string} */ path) =>
    before.get(path)?.every((part, at) => Object.is(part, after.get(path)?.[at]));
  const changed = [...after.keys(), ...before.keys()].filter((path) => !isSame(path));
  const effects = [...new Set(changed)].map((path) => `changes \`${path}\``);
  const started = active.filter((kind) => !activeBefore.includes(kind) && kind !== "CloseReq");
  effects.push(...started.map((kind) => `starts a ${kind}`));
  stderr.write("", () => stdout.write(`${JSON.stringify(effects)}\n`, () => process.exit(0)));
}

void tryLoading(process.argv[1]);
