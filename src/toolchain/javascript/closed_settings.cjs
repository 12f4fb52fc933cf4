// Yarn reads settings in every folder above a project, and stops at a file that the sandbox closes, such as
// `~/.npmrc`. With this script loaded first, such a file reads as empty.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

const SETTINGS = [".npmrc", ".yarnrc", ".yarnrc.yml"];
const { readFileSync } = fs;

/** @param {unknown} file */
function isClosed(file) {
  if (typeof file !== "string" || !SETTINGS.includes(path.basename(file))) return false;
  try {
    readFileSync(file);
    return false;
  } catch (error) {
    return /** @type {NodeJS.ErrnoException} */ (error).code === "EACCES";
  }
}

for (const name of ["readFile", "readFileSync"]) {
  const read = Reflect.get(fs, name);
  /** @type {(file: unknown, ...rest: unknown[]) => unknown} */
  const readOpen = (file, ...rest) => read(isClosed(file) ? "/dev/null" : file, ...rest);
  Reflect.set(fs, name, readOpen);
}
