// @ts-check
// Chooses Vitest's files, has them run by `vitest-runner.mjs`, and records what only the main process sees.
import { fileURLToPath } from "node:url";
import session from "./session.cjs";

const { arrange, chooseFiles, finish, pathOf, report, reportError, request } = session;

/** @param {string[]} files */
const choose = (files) => chooseFiles([...files].sort(), String);

/** @param {any} project */
function prepare(project) {
  const { config } = project;
  if (config.runner) throw new Error("greenkeep cannot follow a Vitest project that has a `runner` of its own");
  config.runner = fileURLToPath(new URL("vitest-runner.mjs", import.meta.url));
  config.bail = Number(request.stopsAtFailure);
  config.snapshotOptions.updateSnapshot = "none";
  if (!request.checksTypes && config.typecheck) config.typecheck.enabled = false;
  const glob = project.globTestFiles.bind(project);
  project.globTestFiles = async (/** @type {unknown[]} */ ...filters) => {
    const found = await glob(...filters);
    if (Array.isArray(found)) return choose(found);
    return { ...found, testFiles: choose(found.testFiles), typecheckTestFiles: choose(found.typecheckTestFiles) };
  };
}

/**
 * The compiler judges these tests, and no worker runs them.
 * @param {any} file
 */
function reportTypeTests(file) {
  const ids = arrange(file, {
    children: (task) => (task.type === "suite" ? [task.tasks] : undefined),
    title: (task) => task.name,
    file: () => pathOf(file.filepath),
    skip: () => {},
  });
  for (const [{ result, mode }, id] of ids) {
    const hasPassed = mode === "run" && result?.state === "pass";
    report(id, result?.state === "fail" ? "failed" : hasPassed ? "passed" : "skipped", 0, result?.errors?.[0]);
  }
}

export default class Reporter {
  hasEnded = false;
  /** @type {any} */
  vitest;

  /** @param {any} vitest */
  onInit(vitest) {
    this.vitest = vitest;
    vitest.config.bail = Number(request.stopsAtFailure);
    vitest.config.snapshotOptions.updateSnapshot = "none";
    vitest.projects.forEach(prepare);
  }

  /** Up to Vitest 3. */
  onFinished() {
    this.onTestRunEnd();
  }

  onTestRunEnd() {
    if (this.hasEnded) return;
    this.hasEnded = true;
    for (const file of this.vitest.state.getFiles()) {
      if (file.meta?.typecheck) reportTypeTests(file);
      const error = file.result?.errors?.[0];
      if (error) report(pathOf(file.filepath), "failed", 0, error);
    }
    this.vitest.state.getUnhandledErrors().forEach(reportError);
    finish();
  }
}
