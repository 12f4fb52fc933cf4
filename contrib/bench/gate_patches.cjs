// @ts-check
// Lists the patches that gate.py tries in JavaScript and TypeScript: planted faults, or ESLint's fixes.
// It reads `{tools, sort, files: {path: text}}` on stdin, and prints a list of patches. No project's code is run.
"use strict";

const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");

/** @typedef {{label: string, path: string, line: number, after: string, function: number}} Patch */
/** @typedef {{tools: string, sort: "faults" | "fixes", files: Record<string, string>}} Request */

/** @type {Request} */
const request = JSON.parse(fs.readFileSync(0, "utf8"));
const tool = createRequire(path.resolve(request.tools, "package.json"));
/** @type {typeof import("typescript")} */
const ts = tool("typescript");

// prettier-ignore
const OPERATORS = new Map(Object.entries({
  "<": "<=", "<=": "<", ">": ">=", ">=": ">", "===": "!==", "!==": "===", "==": "!=", "!=": "==",
  "+": "-", "-": "+", "*": "/", "/": "*", "+=": "=", "&&": "||", "||": "??", "??": "||",
}));
// prettier-ignore
const METHODS = new Map(Object.entries({
  min: "max", max: "min", some: "every", every: "some", toLowerCase: "toUpperCase", toUpperCase: "toLowerCase",
  trim: "trimEnd", startsWith: "endsWith", push: "unshift", floor: "round", indexOf: "lastIndexOf",
}));

/**
 * Each is a class of fault, a node, and the text to put in its place.
 * @param {import("typescript").Node} node
 * @param {string[]} parameters
 * @returns {Generator<[string, import("typescript").Node, string]>}
 */
function* swaps(node, parameters) {
  const text = node.getText();
  if (text === "true" || text === "false") {
    yield ["boolean", node, String(text !== "true")];
  } else if (ts.isNumericLiteral(node)) {
    yield ["number", node, String(Number(node.text) + 1)];
  } else if (ts.isStringLiteral(node) && !ts.isExpressionStatement(node.parent)) {
    yield ["string", node, `${text.slice(0, -1)}x${text.at(-1)}`];
  } else if (ts.isTemplateExpression(node) && !/['\n]/.test(text)) {
    yield ["quotes", node, `'${text.slice(1, -1)}'`];
  } else if (ts.isPrefixUnaryExpression(node) && text.startsWith("!") && !/^!!|!$/.test(node.parent.getText())) {
    yield ["negation", node, node.operand.getText()];
  } else if (ts.isAwaitExpression(node)) {
    yield ["await", node, node.expression.getText()];
  } else if (ts.isThrowStatement(node) || (ts.isExpressionStatement(node) && ts.isCallExpression(node.expression))) {
    yield ["statement", node, ts.isBlock(node.parent) ? "" : "{}"];
  } else if (ts.isPropertyAccessExpression(node)) {
    const method = METHODS.get(node.name.text);
    if (method) yield ["function", node.name, method];
    if (node.questionDotToken) yield ["optional", node.questionDotToken, "."];
  } else if (ts.isBinaryExpression(node)) {
    const operator = node.operatorToken.getText();
    const isLooseTestOfNull = /^[=!]=$/.test(operator) && node.right.getText() === "null";
    const other = isLooseTestOfNull ? `${operator}=` : OPERATORS.get(operator);
    if (other) yield ["operator", node.operatorToken, other];
  } else if (ts.isIdentifier(node) && parameters.indexOf(text) > 0 && Reflect.get(node.parent, "name") !== node) {
    yield ["variable", node, parameters[parameters.indexOf(text) - 1]];
  }
}

/**
 * Changed tokens in functions, and faults that look like a lint fix: a dropped import, `await` or statement.
 * @param {string} file
 * @param {string} source
 * @returns {Patch[]}
 */
function faults(file, source) {
  const tree = ts.createSourceFile(file, source, ts.ScriptTarget.Latest, true);
  /** @param {import("typescript").Node} node */
  const lineOf = (node) => tree.getLineAndCharacterOfPosition(node.getStart()).line + 1;
  /** @type {Patch[]} */
  const patches = [];
  /** @type {(label: string, node: import("typescript").Node, text: string, owner: number) => void} */
  const add = (label, node, text, owner) => {
    const after = source.slice(0, node.getStart()) + text + source.slice(node.end);
    patches.push({ label, path: file, line: lineOf(node), after, function: owner });
  };
  /** @type {(node: import("typescript").Node, owner: number, parameters: string[]) => void} */
  const visit = (node, owner, parameters) => {
    if (ts.isTypeNode(node) || ts.isInterfaceDeclaration(node)) return;
    if (ts.isImportDeclaration(node)) {
      if (!node.importClause?.isTypeOnly) add("import", node, "", 0);
    } else if (ts.isFunctionLike(node) && "body" in node && node.body) {
      const names = node.parameters.filter(({ name }) => ts.isIdentifier(name)).map(({ name }) => name.getText());
      visit(node.body, lineOf(node), names);
    } else {
      for (const swap of owner ? swaps(node, parameters) : []) add(...swap, owner);
      node.forEachChild((child) => visit(child, owner, parameters));
    }
  };
  visit(tree, 0, []);
  return patches;
}

/**
 * Published projects are clean under their own rules. So all get the same two well-known sets: Airbnb's base rules
 * without the deprecated ones for layout, and typescript-eslint's `recommended` and `stylistic`.
 * @returns {object[]}
 */
function widerRules() {
  const { builtinRules } = tool("eslint/use-at-your-own-risk");
  /** @type {string[]} */
  const parts = tool("eslint-config-airbnb-base").extends;
  const airbnb = parts.flatMap((part) => Object.entries(tool(part).rules));
  const fixable = airbnb.filter(([name]) => {
    const meta = builtinRules.get(name)?.meta;
    return meta?.fixable && !meta.deprecated;
  });
  const { configs } = tool("typescript-eslint");
  return [
    { files: ["**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts}"], linterOptions: { reportUnusedDisableDirectives: "off" } },
    { rules: Object.fromEntries(fixable) },
    ...configs.recommended,
    ...configs.stylistic,
  ];
}

/**
 * @param {Record<string, string>} files
 * @returns {Patch[]}
 */
function fixes(files) {
  const linter = new (tool("eslint").Linter)();
  const settings = widerRules();
  return Object.entries(files).flatMap(([file, source]) => {
    /** @type {{ruleId: string, line: number, fix?: {range: number[], text: string}}[]} */
    const messages = linter.verify(source, settings, file);
    const mark = source.startsWith("\ufeff") ? 1 : 0;
    return messages.flatMap(({ ruleId, line, fix }) => {
      if (!fix) return [];
      const after = source.slice(0, mark + fix.range[0]) + fix.text + source.slice(mark + fix.range[1]);
      return [{ label: ruleId, path: file, line, after, function: 0 }];
    });
  });
}

const patches =
  request.sort === "fixes"
    ? fixes(request.files)
    : Object.entries(request.files).flatMap(([file, source]) => faults(file, source));
process.stdout.write(JSON.stringify(patches));
