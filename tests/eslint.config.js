import js from '@eslint/js';
import globals from 'globals';

export default [
  js.configs.recommended,
  {
    languageOptions: { ecmaVersion: 2022, sourceType: 'module' },
    linterOptions: { reportUnusedDisableDirectives: true },
    rules: {
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      'no-var': 'error',
      'prefer-const': ['error', { destructuring: 'all' }],
      'no-eval': 'error',
      'no-implied-eval': 'error',
      'no-throw-literal': 'error',
      'no-constant-condition': ['error', { checkLoops: false }],
      'no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  { files: ['src/web/**'], languageOptions: { globals: globals.browser } },
  { files: ['bench/**', 'conf/**'], languageOptions: { globals: globals.nodeBuiltin } },
  // Tests hand functions to the browser to run.
  { files: ['tests/**'], languageOptions: { globals: { ...globals.nodeBuiltin, ...globals.browser } } },
];
