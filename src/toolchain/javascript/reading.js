// @ts-check
// Reads source texts with TypeScript's parser, which also takes JavaScript. None of them is run.
// The argument is TypeScript's folder. A request comes on standard input, and a list goes to standard output.

/** @type {typeof import("typescript")} */
const ts = require(process.argv[1]);

/** @typedef {import("typescript").Node} Node */
/** @typedef {import("typescript").SourceFile} SourceFile */

// What the parser lets through and Node refuses or throws on: a misplaced `break`, `await` or declaration, a name
// that is declared twice, assigned though constant or used too early, a bad target, and `??` or `**` with no brackets.
const SURE_ERRORS = new Set([
  1104, 1105, 1107, 1115, 1116, 1155, 1156, 1163, 1308, 1358, 2300, 2364, 2448, 2451, 2480, 2481, 2492, 2528, 2588, 2779,
  5076, 17006,
]);

/**
 * @param {string} path
 * @param {string} text
 */
function open(path, text) {
  const file = ts.createSourceFile(`/${path}`, text, ts.ScriptTarget.Latest, true);
  // No comment may turn the checks off or on.
  Object.assign(file, { checkJsDirective: undefined, commentDirectives: undefined });
  const options = {
    allowJs: true,
    noLib: true,
    noResolve: true,
    types: [],
    jsx: ts.JsxEmit.Preserve,
    target: ts.ScriptTarget.Latest,
    module: ts.ModuleKind.Preserve,
  };
  const program = ts.createProgram([file.fileName], options, {
    getSourceFile: (name) => (name === file.fileName ? file : undefined),
    fileExists: (name) => name === file.fileName,
    readFile: () => undefined,
    writeFile: () => {},
    getDefaultLibFileName: () => "lib.d.ts",
    getCurrentDirectory: () => "/",
    getCanonicalFileName: (name) => name,
    useCaseSensitiveFileNames: () => true,
    getNewLine: () => "\n",
  });
  return { file, program };
}

/** @param {import("typescript").Diagnostic} error */
function describe({ file, start, code, messageText }) {
  const line = file ? file.getLineAndCharacterOfPosition(start ?? 0).line + 1 : 1;
  return { code, text: `line ${line}: ${ts.flattenDiagnosticMessageText(messageText, " ")}` };
}

/**
 * The names that the file uses and declares, and those that it uses where it does not declare them.
 * @param {SourceFile} file
 * @param {import("typescript").TypeChecker} checker
 */
function names(file, checker) {
  const bound = new Set();
  const free = new Set();
  const { Value, Type, Namespace, Alias } = ts.SymbolFlags;
  /** @param {Node} node */
  function visit(node) {
    if (ts.isIdentifier(node) && isUse(node)) {
      const symbol = checker.resolveName(node.text, node, Value | Type | Namespace | Alias, false);
      (symbol?.declarations?.length ? bound : free).add(node.text);
    }
    ts.forEachChild(node, visit);
  }
  visit(file);
  return { bound: [...bound], free: [...free] };
}

/** @param {import("typescript").Identifier} name */
function isUse(name) {
  /** @type {any} */
  const parent = name.parent;
  if (ts.isShorthandPropertyAssignment(parent)) return true;
  if (ts.isExportSpecifier(parent)) {
    return !parent.parent.parent.moduleSpecifier && name === (parent.propertyName ?? parent.name);
  }
  const isAfterADot = ts.isQualifiedName(parent) && parent.right === name;
  return !isAfterADot && ![parent.name, parent.propertyName, parent.label, parent.qualifier].includes(name);
}

/** @param {Node} node */
function isOperation(node) {
  return (
    ts.isBinaryExpression(node) ||
    ts.isConditionalExpression(node) ||
    ts.isPrefixUnaryExpression(node) ||
    ts.isPostfixUnaryExpression(node) ||
    ts.isTypeOfExpression(node) ||
    ts.isVoidExpression(node) ||
    ts.isDeleteExpression(node) ||
    ts.isAwaitExpression(node) ||
    ts.isYieldExpression(node) ||
    ts.isArrowFunction(node) ||
    ts.isAssertionExpression(node) ||
    ts.isSatisfiesExpression(node)
  );
}

/**
 * JSX drops the space around a line's end, and joins the lines with one space.
 * @param {string} text
 */
function jsxText(text) {
  return text.split(/[ \t\r]*\n[ \t\r]*/).filter(Boolean).join(" ");
}

/**
 * The file in one layout, with brackets around every operation inside another, so that no parser can group it otherwise.
 * @param {SourceFile} file
 */
function reprint(file) {
  const { factory } = ts;
  /** @type {import("typescript").TransformerFactory<SourceFile>} */
  const regroup = (context) => {
    /**
     * @param {Node} node
     * @param {Node} outer
     * @returns {Node | undefined}
     */
    function visit(node, outer) {
      if (ts.isParenthesizedExpression(node)) {
        const inner = /** @type {import("typescript").Expression} */ (visit(node.expression, outer));
        const isNoDirective = ts.isExpressionStatement(outer) && ts.isStringLiteral(inner);
        return isNoDirective ? factory.createParenthesizedExpression(inner) : inner;
      }
      if (ts.isJsxText(node)) {
        const text = jsxText(node.text);
        return text ? factory.createJsxExpression(undefined, factory.createStringLiteral(`text ${text}`)) : undefined;
      }
      if (ts.isJsxExpression(node) && !node.expression) return undefined;
      if (ts.isStringLiteral(node)) return factory.createStringLiteral(node.text);
      if (ts.isNumericLiteral(node)) return factory.createNumericLiteral(node.text);
      const visited = ts.visitEachChild(node, (child) => visit(child, node), context);
      const isIn = ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.InKeyword;
      const isGrouped = isOperation(node) && (isOperation(outer) || isIn);
      return isGrouped ? factory.createParenthesizedExpression(/** @type {any} */ (visited)) : visited;
    }
    return (root) => ts.visitEachChild(root, (child) => visit(child, root), context);
  };
  const [regrouped] = ts.transform(file, [regroup]).transformed;
  forgetLayout(regrouped);
  return ts.createPrinter({ removeComments: true, newLine: ts.NewLineKind.LineFeed }).printFile(regrouped);
}

/**
 * The printer follows the original's lines and last commas wherever a node still has its place.
 * @param {any} node
 */
function forgetLayout(node) {
  ts.forEachChild(node, forgetLayout, (list) => {
    // That comma makes a hole in an array, and tells `<T,>() => {}` from JSX.
    const last = list.at(-1);
    const hasTrailingComma = last && (ts.isOmittedExpression(last) || ts.isTypeParameterDeclaration(last));
    Object.assign(list, { pos: -1, end: -1, hasTrailingComma });
    list.forEach(forgetLayout);
  });
  if (!ts.isSourceFile(node)) Object.assign(node, { pos: -1, end: -1, multiLine: true, original: undefined });
  if (node.rawText) node.rawText = node.rawText.replaceAll("\r\n", "\n");
}

/** @param {{ path: string, text: string }} source */
function read({ path, text }) {
  const { file, program } = open(path, text);
  const [syntaxError] = program.getSyntacticDiagnostics(file).map(describe);
  if (syntaxError) return { syntax_error: syntaxError.text };
  const errors = program.getSemanticDiagnostics(file).filter((error) => SURE_ERRORS.has(error.code)).map(describe);
  return { errors, ...names(file, program.getTypeChecker()), printed: reprint(file) };
}

/**
 * Between them, these two dialects take all that the others do.
 * @param {string} text
 */
function parses(text) {
  return ["a.ts", "a.tsx"].some((path) => open(path, text).program.getSyntacticDiagnostics().length === 0);
}

/** @type {{ read?: { path: string, text: string }[], parse?: string[] }} */
const request = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
process.stdout.write(JSON.stringify(request.read?.map(read) ?? request.parse?.map(parses)));
