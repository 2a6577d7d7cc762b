import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { packagePath } from '../package-root.ts';

/** The dashboard's files by name, made from the sources. Needs a checkout, for those and for esbuild. */
export async function bundleDashboard(): Promise<Map<string, string>> {
  const { build } = await import('esbuild');
  const source = (name: string): string => packagePath('lib', 'dashboard', 'page', name);
  const { outputFiles } = await build({
    entryPoints: [
      { in: source('main.tsx'), out: 'dashboard' },
      { in: source('styles/all.css'), out: 'dashboard' },
    ],
    outdir: 'unwritten',
    write: false,
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    jsx: 'automatic',
    jsxImportSource: 'preact',
    banner: { js: '/*! Includes Preact (MIT, Jason Miller) and uPlot (MIT, Leon Sorokin). */' },
  });
  const files = new Map(outputFiles.map((file) => [basename(file.path), file.text]));
  for (const name of ['index.html', 'icon.svg']) files.set(name, await readFile(source(name), 'utf8'));
  return files;
}

export async function buildDashboard(outDir: string): Promise<void> {
  await mkdir(outDir, { recursive: true });
  for (const [name, text] of await bundleDashboard()) await writeFile(join(outDir, name), text);
}
