// Evaluated code that names its own file, as bundlers' development builds do. It runs until killed.
import vm from 'node:vm';

const source = (name, body) => `(function ${name}(next) {\n${body}\n})\n//# source` + `URL=webpack://shop/${name}.js`;
const inner = (0, eval)(source('evaluated', 'for (let x = 0; ; x = (x + 1) | 0);'));
// A source URL also overrides a script's own name and its place in that file.
const outer = vm.runInThisContext(source('bundled', 'next();'), {filename: 'bundle.js', lineOffset: 100});
outer(inner);
