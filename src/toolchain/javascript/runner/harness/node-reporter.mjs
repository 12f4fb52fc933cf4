// @ts-check
// Records the events of `node --test`. What it yields is the run's log.
import { resolve } from "node:path";
import { inspect } from "node:util";
import session from "./session.cjs";

const { finish, namer, pathOf, report, request } = session;

/** @type {Map<string, (titles: string[]) => string>} */
const namers = new Map();
/** @type {Map<string, string>} The first error that each file's process printed. */
const printedErrors = new Map();
/** @type {{ name: string, file: string, hasFailedPart?: boolean }[]} The suites and tests that are open. */
const open = [];

/**
 * @param {any} event Its data.
 * @param {boolean} hasFailed
 */
function end({ name, nesting, skip, todo, expectFailure, details }, hasFailed) {
  const { file, hasFailedPart } = open[nesting];
  const path = pathOf(open[0].file);
  const error = details.error?.cause ?? details.error;
  if (hasFailed && nesting > 0) open[nesting - 1].hasFailedPart = true;
  if (nesting === 0 && resolve(name) === file) {
    // Node counts a file with no tests as a test.
    if (hasFailed) report(path, "failed", 0, printedErrors.get(file) ?? error);
  } else if (details.type === "suite") {
    if (hasFailed && !hasFailedPart) report(path, "failed", 0, error);
  } else {
    const nameOf = namers.get(path) ?? namer(path);
    namers.set(path, nameOf);
    const id = nameOf(open.slice(0, nesting + 1).map((part) => part.name));
    const isExcused = todo !== undefined || expectFailure !== undefined;
    const status = hasFailed && !isExcused ? "failed" : isExcused || skip !== undefined ? "skipped" : "passed";
    report(id, status, details.duration_ms, error);
  }
}

/** @param {AsyncIterable<{ type: string, data: any }>} events */
export default async function* (events) {
  for await (const { type, data } of events) {
    if (type === "test:start") open[data.nesting] = { name: data.name, file: data.file };
    if (type === "test:pass") end(data, false);
    if (type === "test:stderr" && /^\w*(Error|Exception)\b/.test(data.message)) {
      const file = resolve(data.file);
      printedErrors.set(file, printedErrors.get(file) ?? data.message);
    }
    if (type === "test:stdout" || type === "test:stderr") yield data.message;
    if (type === "test:fail") {
      end(data, true);
      yield `${data.name} failed: ${inspect(data.details.error?.cause ?? data.details.error)}\n`;
      if (request.stopsAtFailure && data.nesting === 0 && data.todo === undefined) {
        finish();
        process.exit(1);
      }
    }
  }
  finish();
}
