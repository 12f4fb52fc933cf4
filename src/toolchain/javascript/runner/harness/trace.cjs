// @ts-check
// Knows the running test, and records the statements that it runs. Every Node process of a traced run loads this.
"use strict";

// Taken now, since tests replace these functions.
const { closeSync, openSync, writeSync } = require("node:fs");
const { join } = require("node:path");
const { fileURLToPath } = require("node:url");
const { stringify } = JSON;

const PACKAGE = /.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;

/**
 * Appends to a file of the run, which all its processes share.
 * @param {string} name
 * @returns {(value: unknown) => void}
 */
function journal(name) {
  const file = openSync(join(__dirname, name), "a");
  return (value) => void writeSync(file, `${stringify(value)}\n`);
}

/**
 * A probe calls this.
 * @param {string} path
 * @param {string} text
 */
function append(path, text) {
  const file = openSync(path, "a");
  writeSync(file, text);
  closeSync(file);
}

const isTraced = Boolean(process.env.GREENKEEP_TRACE);
const write = isTraced ? journal("trace.jsonl") : () => {};

/** A child process works for the test that started it. */
let test = process.env.GREENKEEP_TEST ?? "";
/** Whether `enter` will be called again, so that writing can wait until then. */
let canWait = false;
/** @type {boolean[][]} By file and statement. */
let seen = [];
/** @type {[number, number][]} */
let unwritten = [];
/** @type {any} The global object that the tests see. */
let scope = globalThis;

function flush() {
  if (unwritten.length > 0) write({ ran: [test, unwritten] });
  unwritten = [];
}

/**
 * The traced source calls this before each statement.
 * @param {number} file
 * @param {number} statement
 */
function ran(file, statement) {
  const statements = seen[file] ?? (seen[file] = []);
  if (statements[statement]) return;
  statements[statement] = true;
  unwritten[unwritten.length] = [file, statement];
  if (!canWait) flush();
}

/**
 * Hidden from a runner that looks for leaked globals.
 * @param {string} name
 * @param {unknown} value
 */
function define(name, value) {
  Object.defineProperty(scope, name, { value, writable: true, configurable: true, enumerable: false });
}

/**
 * Serves a global object, of which Jest makes one for each test file.
 * @param {object} global
 */
function attach(global) {
  scope = global;
  define("__greenkeepTest", test);
  define("__greenkeepAppend", append);
  if (isTraced) define("__greenkeepRan", ran);
  if (process.env.GREENKEEP_DAYS_LATER) require("./clock.cjs").shift(scope);
  if (process.env.GREENKEEP_OBSERVATIONS) define("__greenkeepSeen", require("./observe.cjs").seen);
}

/** @param {string} id The running test, or nothing between tests. */
function enter(id) {
  flush();
  seen = [];
  test = id;
  canWait = id !== "";
  scope.__greenkeepTest = id;
  process.env.GREENKEEP_TEST = id;
  if (scope.process?.env) scope.process.env.GREENKEEP_TEST = id;
}

/** Records the folders of the installed packages that are loaded. Only the debugger sees them all. */
function recordPackages() {
  if (!isTraced) return;
  const files = Object.keys(require.cache);
  const inspector = new (require("node:inspector").Session)();
  try {
    inspector.connect();
  } catch {
    // The main process of `node --test` has no debugger, and runs no test.
    return;
  }
  inspector.on("Debugger.scriptParsed", ({ params }) => files.push(params.url));
  inspector.post("Debugger.enable");
  inspector.disconnect();
  const paths = files.map((file) => (file.startsWith("file:///") ? fileURLToPath(file) : file));
  const folders = paths.map((path) => PACKAGE.exec(path)?.[0]);
  write({ loaded: [...new Set(folders)].filter(Boolean) });
}

attach(globalThis);
if (process.env.GREENKEEP_BOUNDS) require("./bounds.cjs").watch(() => test);
if (isTraced) {
  process.on("exit", () => {
    flush();
    recordPackages();
  });
}

module.exports = { attach, enter, journal, recordPackages };
