import js from '@eslint/js';
import globals from 'globals';

export default [
  {ignores: ['build*/']},
  js.configs.recommended,
  {languageOptions: {globals: globals.node}},
  // Parts of this check run inside the DevTools front end.
  {files: ['tests/e2e/checks/panel.mjs'], languageOptions: {globals: {...globals.browser, probe: 'readonly'}}},
];
