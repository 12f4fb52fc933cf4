// ESLint's recommended rules, for greenkeep's own JavaScript. `.ci/peers` installs the packages outside the checkout.
import { createRequire } from "node:module";

const require = createRequire(`${process.env.GREENKEEP_TEST_JS_CHECKERS}/`);
const globals = require("globals");
const IN_THE_BROWSER = ["src/dashboard/assets/*.js"];

export default [
  require("@eslint/js").configs.recommended,
  { files: ["**/*.js"], languageOptions: { sourceType: "script" } },
  { ignores: IN_THE_BROWSER, languageOptions: { globals: globals.node } },
  { files: IN_THE_BROWSER, languageOptions: { globals: globals.browser } },
  {
    // The code to which it is added calls its functions.
    files: ["src/toolchain/javascript/syntax/helpers.js"],
    rules: { "no-unused-vars": ["error", { varsIgnorePattern: "^__greenkeep" }] },
  },
  {
    // It runs in Node, and hands functions to a page.
    files: ["tests/it/dashboard/browser.js"],
    languageOptions: { globals: globals.browser },
    rules: { "no-redeclare": ["error", { builtinGlobals: false }] },
  },
];
