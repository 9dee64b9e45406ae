import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "output/", "tests/npm-web/built/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  // A .js file is a classic script that runs in a page or a worker, and a .mjs file runs in Node.
  {
    files: ["**/*.js"],
    languageOptions: { sourceType: "script", globals: { ...globals.browser, ...globals.worker } },
  },
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
  // These hold functions whose source is sent to the browser.
  { files: ["tests/npm-web/packages/*.mjs"], languageOptions: { globals: globals.browser } },
  // The binary calls the function that each of these files declares.
  { files: ["instrumentation/*.js"], rules: { "no-unused-vars": ["error", { vars: "local" }] } },
];
