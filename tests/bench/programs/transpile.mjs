// A fixed amount of work for the TypeScript compiler.
import fs from 'node:fs';
import ts from 'typescript';

const text = fs.readFileSync(new URL('../../../node_modules/eslint/lib/linter/linter.js', import.meta.url), 'utf8');
const start = performance.now();
for (let i = 0; i < 25; i++) ts.transpile(text);
console.log('took', (performance.now() - start) / 1000);
