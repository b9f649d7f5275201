import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", ".tools/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["static/**"], languageOptions: { globals: globals.browser } },
  // These hand functions to the page.
  { files: ["tests/browser/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["static/**"], languageOptions: { globals: globals.node } },
];
