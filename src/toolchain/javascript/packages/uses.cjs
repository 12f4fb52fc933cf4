// @ts-check
// Reads questions from stdin, loads each module from the current folder, and prints whether it has the members.

const fs = require("node:fs");

/** @typedef {{ path: string, line: number, module: string, isRequired: boolean, members: string[] }} Question */

const exit = process.exit.bind(process);
// A package may do anything when it is loaded. None of it may cost the other answers.
process.exit = () => {
  throw new Error("it ends the process");
};
process.on("uncaughtException", () => {});

/**
 * @param {any} value
 * @param {string[]} members
 * @returns {boolean}
 */
function has(value, [first, ...rest]) {
  return first === undefined || (first in Object(value) && (rest.length === 0 || has(value[first], rest)));
}

/**
 * @param {Question} question
 * @returns {Promise<{ state: string, detail?: string }>}
 */
async function answer({ module, isRequired, members }) {
  try {
    const loaded = isRequired ? require(module) : await import(module);
    // A compiler or a bundler also takes the members of a CommonJS module for its exports.
    if (has(loaded, members) || (!isRequired && has(loaded.default, members))) {
      return { state: "present" };
    }
    return { state: "missing", detail: "there is no such name" };
  } catch (error) {
    return { state: "raises", detail: String(error).split("\n")[0] };
  }
}

async function main() {
  /** @type {Question[]} */
  const questions = JSON.parse(fs.readFileSync(0, "utf8"));
  const uses = [];
  for (const question of questions) {
    const name = [question.module, ...question.members].join(".");
    uses.push({ path: question.path, line: question.line, name, ...(await answer(question)) });
  }
  process.stdout.write(`\n${JSON.stringify(uses)}\n`, () => exit(0));
}

main();
