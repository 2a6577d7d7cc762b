import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import type { simulate } from './simulation.ts';

/** A piece of the product's source, and what is to stand in its place. */
export interface Weakening {
  file: string;
  code: string;
  without: string;
}

function weaken({ file, code, without }: Weakening): Plugin {
  const target = join(import.meta.dirname, '../..', file);
  return {
    name: 'weaken',
    setup: (bundler) =>
      bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
        if (path !== target) return undefined;
        const parts = (await readFile(path, 'utf8')).split(code);
        if (parts.length !== 2) throw new Error(`${file} does not hold this exactly once: ${code}`);
        return { contents: parts.join(without), loader: 'ts' };
      }),
  };
}

/** Bundled, the simulation runs about twice as fast as through a loader, and the product needs no switches for tests. */
export async function bundledSimulation(weakening?: Weakening): Promise<typeof simulate> {
  const directory = await mkdtemp(join(tmpdir(), 'fairlead-faults-'));
  const outfile = join(directory, 'simulation.cjs');
  try {
    await build({
      entryPoints: [join(import.meta.dirname, 'simulation.ts')],
      outfile,
      bundle: true,
      platform: 'node',
      format: 'cjs',
      mainFields: ['module', 'main'],
      logLevel: 'silent',
      plugins: weakening ? [weaken(weakening)] : [],
    });
    // Vitest would transform an imported file all over again.
    return createRequire(import.meta.url)(outfile).simulate;
  } finally {
    await rm(directory, { recursive: true });
  }
}
