import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

// Names from a recording must stay text.
const markup = "/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/";

export default [
  js.configs.recommended,
  {
    files: ["**/*.js"],
    // Tests and benchmarks also hand functions to the browser.
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
  ...typescript.config({
    files: ["**/*.{ts,tsx}"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "no-restricted-syntax": [
        "error",
        `Identifier[name=${markup}]`,
        `JSXIdentifier[name=${markup}]`,
      ],
    },
  }),
];
