// Bundles the page into one document, and writes it as a C++ file: build.mjs FOLDER
// FOLDER has the packages of package.json, and gets page_content.cpp.
import {createHash} from 'node:crypto';
import fs from 'node:fs';
import {createRequire} from 'node:module';
import path from 'node:path';
import {fileURLToPath} from 'node:url';

const sources = fileURLToPath(new URL('src', import.meta.url));
const folder = path.resolve(process.argv[2]);
const packages = path.join(folder, 'node_modules');
const esbuild = createRequire(packages)('esbuild');

const {outputFiles} = esbuild.buildSync({
  entryPoints: [path.join(sources, 'main.ts')],  absWorkingDir: folder,
  outdir: folder, write: false, bundle: true, minify: true, format: 'esm', target: 'es2022',
});
const output = extension => outputFiles.find(file => file.path.endsWith(extension)).text;
const [script, style] = [output('.js'), output('.css')];

const html = fs.readFileSync(path.join(sources, 'index.html'), 'utf8').replace('</head>',
    () => `<style>${style}</style>\n<script type="module">${script}</script>\n</head>`);
const hash = text => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
const policy = `default-src 'none'; script-src ${hash(script)}; style-src ${hash(style)}; img-src data:; ` +
    `connect-src 'self'; base-uri 'none'; form-action 'none'`;

const constant = (name, text) =>
  `extern constexpr std::string_view ${name}{R"stackwire(${text})stackwire", ${Buffer.byteLength(text)}};\n`;
fs.writeFileSync(path.join(folder, 'page_content.cpp'), '#include <string_view>\nnamespace stackwire {\n' +
    `${constant('kPageHtml', html.replaceAll('\r', ''))}${constant('kPagePolicy', policy)}}\n`);
