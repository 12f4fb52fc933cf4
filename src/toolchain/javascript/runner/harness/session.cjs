// @ts-check
// What the four runners share: which tests greenkeep asks for, their ids, and the record of how each one went.
"use strict";

const { readFileSync } = require("node:fs");
const path = require("node:path");
const { stripVTControlCharacters } = require("node:util");
const { enter, journal } = require("./trace.cjs");

/**
 * @typedef {object} Request
 * @property {string} root The repository's top.
 * @property {string[] | null} only Ids and files, in the order in which to run them.
 * @property {string[]} leftOut Ids and files.
 * @property {string[]} foreignFolders Their tests are another suite's.
 * @property {string[] | null} sources Where tests may run from build output: the files that it is built from.
 * @property {boolean} stopsAtFailure
 * @property {boolean} checksTypes
 *
 * @typedef {"passed" | "skipped" | "failed"} Status
 */

/** @type {Request} */
const request = JSON.parse(readFileSync(path.join(__dirname, "request.json"), "utf8"));
const record = journal("results.jsonl");

const places = new Map(request.only?.map((name, place) => [name, place]));
const leftOut = new Set(request.leftOut);
/** @type {Map<string, number>} */
const placesOfFiles = new Map();
for (const [name, place] of places) {
  if (!placesOfFiles.has(fileOf(name))) placesOfFiles.set(fileOf(name), place);
}

/** Parts of a title that may be new in each run: a UUID, a recent date, a time, or the time since 1970. */
const FLEETING = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|20[2-9]\d-\d\d-\d\d|\d\d:\d\d:\d\d(\.\d+)?|\b1[7-9]\d{8,}/g;

/** @param {string} id */
function fileOf(id) {
  return id.split("::")[0];
}

/**
 * Text that fits on a line of any log, and is the same in every clone.
 * @param {unknown} text
 */
function plain(text) {
  const escape = (/** @type {string} */ character) => `\\u{${character.charCodeAt(0).toString(16)}}`;
  return String(text).replaceAll(`${request.root}${path.sep}`, "").replace(/[\p{Cc}\p{Cs}]/gu, escape);
}

/**
 * The source whose path ends most like that of a built file.
 * @param {string} built
 * @param {string[]} sources
 */
function sourceOf(built, sources) {
  const parts = (/** @type {string} */ file) => file.replace(/\.[^./]+$/, "").split("/");
  const wanted = parts(built);
  let best = { file: "", score: 0 };
  for (const file of sources) {
    const own = parts(file);
    const shared = (/** @type {(depth: number) => number} */ index) => {
      const depth = own.findIndex((_, depth) => own.at(index(depth)) !== wanted.at(index(depth)));
      return depth < 0 ? own.length : depth;
    };
    const atEnd = shared((depth) => -1 - depth);
    const score = atEnd && atEnd + shared((depth) => depth);
    if (score > best.score) best = { file, score };
  }
  return best.file;
}

/**
 * A test file's path from the repository's top. It is empty for build output whose source is gone.
 * @param {string} file
 */
function pathOf(file) {
  const own = path.relative(request.root, path.resolve(file)).replaceAll(path.sep, "/");
  return !request.sources || request.sources.includes(own) ? own : sourceOf(own, request.sources);
}

/**
 * Whether a file is this suite's and is not set aside, whatever `only` says.
 * @param {string} file
 */
function mayLoad(file) {
  const own = pathOf(file);
  return own !== "" && !leftOut.has(own) && !request.foreignFolders.some((folder) => own.startsWith(folder));
}

/**
 * The files that hold a wanted test, in order. Loading only these saves most of a short run's time.
 * @template T
 * @param {T[]} all
 * @param {(item: T) => string} fileOfItem
 */
function chooseFiles(all, fileOfItem) {
  const place = (/** @type {T} */ item) => placesOfFiles.get(pathOf(fileOfItem(item))) ?? -1;
  const chosen = all.filter((item) => mayLoad(fileOfItem(item)) && (!request.only || place(item) >= 0));
  return chosen.sort((one, other) => place(one) - place(other));
}

/**
 * Gives the tests of one file their ids. Namesakes are numbered in the order in which they are declared.
 * @param {string} file As `pathOf` gives it.
 * @returns {(titles: unknown[]) => string}
 */
function namer(file) {
  const taken = new Set();
  return (titles) => {
    const name = `${file}::${plain(titles.join(" > ")).replace(FLEETING, "*")}`;
    let id = name;
    for (let number = 2; taken.has(id); number++) id = `${name} #${number}`;
    taken.add(id);
    return id;
  };
}

/**
 * Where a test comes in the run, or `Infinity` if it is not to run.
 * @param {string} id
 */
function placeOf(id) {
  if (leftOut.has(id)) return Infinity;
  return request.only ? (places.get(id) ?? places.get(fileOf(id)) ?? Infinity) : 0;
}

/**
 * Names the tests of a tree of suites, and puts them in the order that is asked for.
 * @template Node
 * @param {Node} root
 * @param {object} tree
 * @param {(node: Node) => Node[][] | undefined} tree.children The lists to sort. A test has none.
 * @param {(node: Node) => string} tree.title
 * @param {(test: Node) => string} tree.file
 * @param {(test: Node) => void} tree.skip
 * @returns {Map<Node, string>} The ids of the tests that are to run.
 */
function arrange(root, tree) {
  /** @type {Map<Node, string>} */
  const ids = new Map();
  /** @type {Map<string, (titles: string[]) => string>} */
  const namers = new Map();
  /** @type {(node: Node, titles: string[]) => number} */
  const visit = (node, titles) => {
    const lists = tree.children(node);
    if (!lists) {
      const file = tree.file(node);
      const name = namers.get(file) ?? namer(file);
      namers.set(file, name);
      const id = name(titles);
      if (placeOf(id) === Infinity) tree.skip(node);
      else ids.set(node, id);
      return placeOf(id);
    }
    let first = Infinity;
    for (const list of lists) {
      const place = new Map(list.map((child) => [child, visit(child, [...titles, tree.title(child)])]));
      if (request.only) list.sort((one, other) => Math.sign(Number(place.get(one)) - Number(place.get(other))) || 0);
      for (const own of place.values()) first = Math.min(first, own);
    }
    return first;
  };
  visit(root, []);
  record({ collected: [...ids.values()] });
  return ids;
}

/** @param {any} error */
function describe(error) {
  const words = error?.message === undefined ? String(error) : `${error.name ?? "Error"}: ${error.message}`;
  return plain(stripVTControlCharacters(words).replace(/\s+/g, " ").trim().slice(0, 1000));
}

/**
 * @param {string} id Or the path of a file that failed outside its tests.
 * @param {Status} status
 * @param {number} [milliseconds]
 * @param {unknown} [error]
 */
function report(id, status, milliseconds, error) {
  const message = status === "failed" ? describe(error ?? "it failed") : null;
  record({ test: [id, { status, seconds: Math.max(milliseconds || 0, 0) / 1000, fixtures: [], message }] });
  if (status === "failed" && process.env.GREENKEEP_OBSERVATIONS) require("./observe.cjs").raised(error, request.root);
}

/** @param {unknown} error One that belongs to no test and no file. */
function reportError(error) {
  record({ error: describe(error) });
}

/** The runner has come to its end. Its exit code does not tell. */
function finish() {
  enter("");
  record("finished");
}

module.exports = {
  arrange, chooseFiles, finish, mayLoad, namer, pathOf, placeOf, record, report, reportError, request,
};
