// @ts-check
// Runs the old and the new version of each case on awkward values. For each it prints null if the old one is not
// valid, an empty text if the two agree, and otherwise how they differ.

/**
 * @param {unknown} value
 * @returns {string}
 */
function show(value, depth = 0) {
  if (typeof value === "function") return "function";
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : `${typeof value} ${String(value)}`;
  if (value instanceof Error) return value.name;
  if (depth > 2) return "…";
  const members = Object.entries(Object.getOwnPropertyDescriptors(value));
  const shown = members.map(([key, member]) => `${key}: ${member.get ? "getter" : show(member.value, depth + 1)}`);
  return `${Object.getPrototypeOf(value)?.constructor?.name} {${shown}}`;
}

/** @param {string} module */
function compile(module) {
  const body = `"use strict"; ${module.replace("export ", "")}; return f`;
  try {
    return new Function("see", "later", "require", "Date", body);
  } catch {
    return null;
  }
}

class StoppedClock extends Date {
  constructor() {
    super(7);
  }
  static now = () => 7;
}

/**
 * @param {Function} makeFunction
 * @param {Function} addValues
 * @param {number} turn
 */
function run(makeFunction, addValues, turn) {
  /** @type {string[]} */
  const trace = [];
  /** @type {Function[]} */
  const waiting = [];
  /** @param {unknown} value */
  function see(value) {
    trace.push(show(value));
    return value;
  }
  /** @type {unknown[]} */
  const values = [undefined, null, 0, -0, 1, 2n, NaN, "", "1", "p", " -", "\u{1f331}p", true, false, Symbol(), [], Array(2).concat(NaN, "p"), new Date(0)];
  values.push({ p: { p: 2 } }, { get p() { return see("read"); }, set p(value) { see(value); } }, Object.create(null));
  addValues(values, see);
  /** @param {number} step */
  const pick = (step) => values[(turn * step + Math.floor(turn / values.length) * (step - 1)) % values.length];
  /** @param {Function} action */
  const attempt = (action) => {
    try {
      see(action());
    } catch (error) {
      trace.push(`throws ${show(error)}`);
    }
  };
  const f = makeFunction(see, waiting.push.bind(waiting), require, StoppedClock);
  attempt(() => f.call({ p: 5 }, pick(1), pick(3), pick(7)));
  waiting.forEach(attempt);
  return trace.join("; ");
}

/** @param {{ old: string, new: string, world: string }} versions */
function compare({ old: before, new: after, world }) {
  const [oldVersion, newVersion] = [compile(before), compile(after)];
  // The gate's `compiles` check holds a new version that is not valid.
  if (!oldVersion || !newVersion) return null;
  const addValues = new Function("values", "see", world);
  for (let turn = 0; turn < 80; turn++) {
    const [expected, found] = [oldVersion, newVersion].map((version) => run(version, addValues, turn));
    // Half of a surrogate pair would be no valid text.
    if (expected !== found) return Buffer.from(`${expected} became ${found}`).toString();
  }
  return "";
}

Error.stackTraceLimit = 0;
process.stdout.write(JSON.stringify(JSON.parse(require("node:fs").readFileSync(0, "utf8")).map(compare)));
