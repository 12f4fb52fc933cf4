// @ts-check
// Stands in for `node:test` in each test file's process, since its flags cannot choose one of two namesakes, nor an
// order. It declares only the wanted tests, and tells which one is running.
"use strict";

const { AsyncLocalStorage } = require("node:async_hooks");
const { compileFunction } = require("node:vm");
const real = /** @type {any} */ (require("node:test"));
const { namer, pathOf, placeOf, record, request } = require("./session.cjs");
const { enter } = require("./trace.cjs");

/**
 * @typedef {{ place: number, declare: () => void }} Waiting
 * @typedef {{ titles: string[], waiting: Waiting[], isTest?: boolean }} Parent
 */

const file = pathOf(process.argv[1]);
const name = namer(file);
/** @type {Parent} */
const top = { titles: [], waiting: [] };
/** @type {AsyncLocalStorage<Parent>} */
const parents = new AsyncLocalStorage();
/** Node tells the reporter which file made the call, so this function bears the test file's name. */
const callFromFile = compileFunction("return declare(...given)", ["declare", "given"], { filename: process.argv[1] });

/**
 * The place of the first wanted id that is this one or lies below it.
 * @param {string} id
 */
function firstPlace(id) {
  const below = request.only?.findIndex((other) => other.startsWith(`${id} > `)) ?? -1;
  return below < 0 || request.leftOut.includes(id) ? placeOf(id) : Math.min(placeOf(id), below);
}

/** @param {Parent} parent */
function declareInOrder(parent) {
  const waiting = parent.waiting.splice(0).sort((one, other) => Math.sign(one.place - other.place) || 0);
  for (const { declare } of waiting) declare();
}

/**
 * Node runs tests as they are declared, so those that are declared together wait to be sorted.
 * @param {Parent} parent
 * @param {number} place
 * @param {() => unknown} declare
 */
function inTurn(parent, place, declare) {
  if (!request.only) return declare();
  if (parent.waiting.length === 0) queueMicrotask(() => declareInOrder(parent));
  return new Promise((resolve) => parent.waiting.push({ place, declare: () => resolve(declare()) }));
}

/** @param {any[]} given A title, options and a body, of which each may be missing. */
function parse(given) {
  const body = given.find((argument) => typeof argument === "function");
  const options = given.find((argument) => argument && typeof argument === "object") ?? {};
  const title = (typeof given[0] === "string" && given[0]) || body?.name || "<anonymous>";
  return { title, options, body };
}

/** @param {Function} declare */
function standInForTest(declare) {
  return (/** @type {unknown[]} */ ...given) => {
    const parent = parents.getStore() ?? top;
    // A subtest runs whenever its parent does.
    if (parent.isTest) return callFromFile(declare, given);
    const { title, options, body } = parse(given);
    const id = name([...parent.titles, title]);
    if (firstPlace(id) === Infinity) return Promise.resolve();
    record({ collected: [id] });
    /** @this {unknown} */
    function watched(/** @type {unknown[]} */ ...context) {
      enter(id);
      /** @type {any} */ (context[0]).after(() => enter(""));
      return parents.run({ titles: [], waiting: [], isTest: true }, () => body?.apply(this, context));
    }
    // Node passes a callback to a body that has a second parameter.
    Object.defineProperty(watched, "length", { value: body?.length ?? 0 });
    // The reporter sees only titles, so a namesake's number goes into its title.
    const number = id.slice(namer(file)([...parent.titles, title]).length);
    return inTurn(parent, firstPlace(id), () => callFromFile(declare, [title + number, options, watched]));
  };
}

/** @param {Function} declare */
function standInForSuite(declare) {
  return (/** @type {unknown[]} */ ...given) => {
    const parent = parents.getStore() ?? top;
    if (parent.isTest) return callFromFile(declare, given);
    const { title, options, body } = parse(given);
    /** @type {Parent} */
    const suite = { titles: [...parent.titles, title], waiting: [] };
    const place = firstPlace(namer(file)(suite.titles));
    if (request.only && place === Infinity) return Promise.resolve();
    /** @this {unknown} */
    function watched(/** @type {unknown[]} */ ...context) {
      const result = parents.run(suite, () => body?.apply(this, context));
      declareInOrder(suite);
      return result;
    }
    return inTurn(parent, place, () => callFromFile(declare, [title, options, watched]));
  };
}

/**
 * @param {any} own
 * @param {(declare: Function) => any} standInFor
 */
function withVariants(own, standInFor) {
  const standIn = standInFor(own);
  for (const variant of ["skip", "todo", "only", "expectFailure"]) {
    if (own[variant]) standIn[variant] = standInFor(own[variant]);
  }
  return standIn;
}

const test = withVariants(real, standInForTest);
const suite = withVariants(real.describe, standInForSuite);
Object.assign(test, { test, it: test, describe: suite, suite });
for (const key of Object.keys(real).filter((key) => !(key in test))) {
  Object.defineProperty(test, key, { enumerable: true, get: () => real[key] });
}

module.exports = test;
