// Builds dist/dashboard.json. The page holds its script and styles, so it has no address that a mount prefix could break.
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const root = join(import.meta.dirname, '..');
const source = join(root, 'engine/http/dashboard');
const BUNDLED_PACKAGES = ['uplot', 'hono'];

async function bundle(entry) {
  const { outputFiles } = await build({
    entryPoints: [join(source, entry)],
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome120', 'firefox124', 'safari17.4'],
    write: false,
    logLevel: 'warning',
  });
  return outputFiles[0].text;
}

// A browser digests the text with its line ends made uniform.
const licenceOf = (name) =>
  `/*! ${name}\n${readFileSync(join(root, 'node_modules', name, 'LICENSE'), 'utf8').replaceAll('\r', '')}*/\n`;
const digestOf = (text) => createHash('sha256').update(text).digest('base64');

const script = BUNDLED_PACKAGES.map(licenceOf).join('') + (await bundle('main.tsx'));
const style = await bundle('styles/index.css');
const html = readFileSync(join(source, 'index.html'), 'utf8')
  .replace('</style>', (end) => style + end)
  .replace('</script>', (end) => script + end);

mkdirSync(join(root, 'dist'), { recursive: true });
writeFileSync(
  join(root, 'dist/dashboard.json'),
  JSON.stringify({ html, scriptDigest: digestOf(script), styleDigest: digestOf(style) }),
);
