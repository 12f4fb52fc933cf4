// @ts-check
// Records what newly written tests compare, and how they fail.
"use strict";

const { existsSync, openSync, readFileSync, writeSync } = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { stringify } = JSON;

const LONGEST_LITERAL = 600;
const DEEPEST = 12;
/** Past these digits a fraction may differ between machines. */
const LONGEST_EXACT_FRACTION = 12;
/** How V8 words the errors that no program means to cause. */
const CRASH = new RegExp([
  "^Cannot (read propert|set propert|destructure|convert|use 'in'|mix BigInt|assign to read only|access '.*' before)",
  "is not (a function|a constructor|iterable|defined)",
  "^(Assignment to constant|Reduce of empty array|Maximum call stack|Invalid (array length|count value|time value))",
].join("|"));

const log = openSync(String(process.env.GREENKEEP_OBSERVATIONS), "a");
const versions = String(process.env.GREENKEEP_OWN_VERSIONS).split(" ").filter(Boolean);
const machineParts = [path.dirname(String(process.env.GREENKEEP_BOUNDS)), process.versions.node, os.release()];

/** @param {string} text */
function refuseIfFleeting(text) {
  const words = text.split(/[^\w.-]+/).map((word) => word.replace(/^v|\.$/g, ""));
  const paths = text.match(/(?<![\w/.~])(\/[\w.-]+){2,}/g) ?? [];
  const isOfThisMachine = [process.platform, process.arch].some((name) => name === text) || words.includes(os.hostname());
  if (isOfThisMachine || machineParts.some((part) => text.includes(part)) || paths.some(existsSync)) {
    throw new Error("the value depends on this machine");
  }
  if (versions.some((version) => words.includes(version))) {
    throw new Error("the value holds the project's version, which the next release changes");
  }
}

/**
 * @param {any} value
 * @param {string} quote The mark that the file puts around its strings.
 * @param {number} depth
 * @returns {string}
 */
function literal(value, quote, depth = 0) {
  if (depth > DEEPEST) throw new Error("the value is too deep, or holds itself; compare a part");
  const part = (/** @type {unknown} */ inner) => literal(inner, quote, depth + 1);
  if (typeof value === "string") {
    refuseIfFleeting(value);
    const text = stringify(value).replace(/[\u2028\u2029]/g, (end) => `\\u${end.charCodeAt(0).toString(16)}`);
    return quote === '"' || value.includes("'") ? text : `'${text.slice(1, -1).replaceAll('\\"', '"')}'`;
  }
  if (typeof value === "bigint") return `${value}n`;
  if (Object.is(value, -0)) return "-0";
  if (value === null || ["undefined", "boolean", "number"].includes(typeof value)) return String(value);
  if (Array.isArray(value)) return `[${Array.from(value, part).join(", ")}]`;
  // Jest gives each file an `Object` of its own.
  const kind = Object.getPrototypeOf(value);
  if (typeof value !== "object" || !kind || Object.getPrototypeOf(kind)) {
    throw new Error(`a ${value.constructor?.name ?? "bare object"} is no literal; compare its fields or its text`);
  }
  const key = (/** @type {string} */ name) => (/^[A-Za-z_$][\w$]*$/.test(name) ? name : part(name));
  const fields = Object.entries(value).map(([name, inner]) => `${key(name)}: ${part(inner)}`);
  return fields.length > 0 ? `{ ${fields.join(", ")} }` : "{}";
}

/**
 * Takes over a comparison with a literal, which is left to compare 0 with 0, so that a wrong guess stops no test.
 * @param {number} number
 * @param {string} quote
 * @param {unknown} actual
 * @param {unknown} expected
 */
function seen(number, quote, actual, expected) {
  const text = literal(actual, quote);
  if (text.length > LONGEST_LITERAL) throw new Error(`the value is longer than ${LONGEST_LITERAL} characters; compare a part`);
  if (typeof actual === "number" && !Number.isInteger(actual) && text.length > LONGEST_EXACT_FRACTION) {
    throw new Error("the last digits of the value may differ between machines; round it");
  }
  writeSync(log, `${stringify({ seen: [number, text === literal(expected, quote) ? null : text] })}\n`);
  return 0;
}

/**
 * @param {any} error With which a test failed.
 * @param {string} root The repository's top.
 */
function raised(error, root) {
  const frames = [...String(error?.stack).matchAll(/^\s+at (?:.*\()?(?:async )?(.+?):(\d+):\d+\)?$/gm)];
  const places = frames.map(([, file, line]) => ({ file: file.startsWith("file:") ? fileURLToPath(file) : file, line }));
  const last = places.find(({ file }) => file.startsWith(root + path.sep) && !file.includes("node_modules"));
  if (!last) return;
  const types = [String(error.name)];
  for (let kind = Object.getPrototypeOf(error); kind; kind = Object.getPrototypeOf(kind)) types.push(kind.constructor.name);
  // A compiler may have moved the line, so a crash is an error in the engine's own words that the file never names.
  const source = existsSync(last.file) ? readFileSync(last.file, "utf8") : "";
  const isOfTheEngine = ["TypeError", "RangeError", "ReferenceError"].includes(error.name) && CRASH.test(error.message);
  const observation = {
    types,
    origin: require("./session.cjs").pathOf(last.file),
    is_deliberate: !isOfTheEngine || source.includes(error.name),
    is_assertion: "matcherResult" in error || types.includes("AssertionError"),
  };
  writeSync(log, `${stringify({ raised: observation })}\n`);
}

module.exports = { raised, seen };
