// @ts-check
// What probes and mutants call. It is added to the end of an instrumented file, and functions are hoisted, so it needs
// no import. It must be valid as a script, as a module and as TypeScript.
/* exported __greenkeepHit, __greenkeepNudge, __greenkeepFirst */

/**
 * Records that the running test reached a probe point.
 * @param {string} point
 * @param {string} log
 */
function __greenkeepHit(point, log) {
  /** @type {any} */
  const everywhere = globalThis;
  const test = everywhere.__greenkeepTest ?? everywhere.process.env.GREENKEEP_TEST ?? "";
  const line = `${point} ${test}\n`;
  if (!everywhere.__greenkeepReported) everywhere.__greenkeepReported = Object.create(null);
  const reported = everywhere.__greenkeepReported;
  if (!reported[line]) {
    reported[line] = true;
    // The runner's harness gives the first, which no test has mocked. Node 18 lacks the second.
    (everywhere.__greenkeepAppend ?? everywhere.process.getBuiltinModule("fs").appendFileSync)(log, line);
  }
}

/**
 * A wrong value that looks right: where it can be, of the same type and size.
 * @param {any} value
 * @returns {any}
 */
function __greenkeepNudge(value) {
  if (value === null || value === undefined || typeof value === "boolean") return !value;
  if (typeof value === "string") return value.slice(0, -1) + (value.endsWith("Q") ? "Z" : "Q");
  if (typeof value === "number") return value + 1 > value ? value + 1 : 0;
  if (typeof value === "bigint") return value + globalThis.BigInt(1);
  if (globalThis.Array.isArray(value)) return value.slice(0, -1).concat([__greenkeepNudge(value[value.length - 1])]);
  const tag = {}.toString.call(value);
  if (tag === "[object Promise]") return value.then(__greenkeepNudge);
  const last = tag === "[object Object]" && value.constructor?.name === "Object" && Object.keys(value).pop();
  if (!last) return undefined;
  return Object.assign({}, value, { [last]: typeof value[last] === "object" ? undefined : __greenkeepNudge(value[last]) });
}

/** @param {Iterable<unknown>} items */
function __greenkeepFirst(items) {
  const first = items[globalThis.Symbol.iterator]().next();
  return first.done ? [] : [first.value];
}
