import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

export default [
  {ignores: ['build*/']},
  js.configs.recommended,
  {languageOptions: {globals: globals.node}},
  // Parts of this check run inside the DevTools front end.
  {files: ['tests/e2e/support/checks/panel.mjs'], languageOptions: {globals: {...globals.browser, probe: 'readonly'}}},
  // So do parts of these tests in the page.
  {files: ['tests/e2e/page/*.mjs', 'tests/e2e/support/page_driver.mjs'], languageOptions: {globals: globals.browser}},
  // A test waits for a condition. tests/e2e/support/waiting.mjs has the functions for that, and for the few real durations.
  {files: ['tests/e2e/*/*.test.mjs'], ignores: ['tests/e2e/slow/*'], rules: {'no-restricted-imports': ['error', 'node:timers/promises']}},
  ...typescript.configs.recommendedTypeChecked.map(config => ({...config, files: ['web/src/**/*.ts']})),
  {files: ['web/src/**/*.ts'], languageOptions: {parserOptions: {projectService: true}}},
];
