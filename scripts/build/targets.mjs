import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { inCheckout, root } from '../checkout.mjs';
import { packagesOf, writeLicences } from './licences.mjs';
import { publish } from './publish.mjs';

const manifest = JSON.parse(readFileSync(inCheckout('package.json'), 'utf8'));

// Bundled CommonJS packages call `require`, which an ES module lacks.
const asModule = {
  format: 'esm',
  banner: { js: "import{createRequire as requireFrom}from'node:module';const require=requireFrom(import.meta.url);" },
};

const asCommonJs = {
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  define: { 'import.meta.url': 'moduleUrl' },
  banner: { js: "'use strict';const moduleUrl=require('node:url').pathToFileURL(__filename).href;" },
};

const agentOnly = {
  name: 'agent-only',
  setup: (builder) =>
    builder.onResolve({ filter: /^\.\/commands\/.*\.ts$/ }, ({ path }) =>
      path === './commands/agent.ts' ? undefined : { external: true },
    ),
};

async function compile(outdir, options) {
  const { metafile } = await build({
    absWorkingDir: root,
    outdir,
    bundle: true,
    platform: 'node',
    target: 'node20',
    // The AWS SDK's ES modules can be tree-shaken; its CommonJS build cannot.
    mainFields: ['module', 'main'],
    legalComments: 'none',
    logLevel: 'silent',
    metafile: true,
    ...options,
  });
  return metafile;
}

async function bundle(outdir, options) {
  writeLicences(outdir, packagesOf(await compile(outdir, options)));
}

/**
 * Compiling its own code would take a tenth of a run of `simulate`, so that command is a script with a code cache.
 * Returns the module that stands in for the command's. Its packages are all in the other commands too.
 */
async function cachedSimulate(outdir, options) {
  const shareErrors = (builder) =>
    builder.onResolve({ filter: /^\.\.?\/errors\.ts$/ }, ({ path, resolveDir }) =>
      join(resolveDir, path) === inCheckout('lib/cli/errors.ts') ? { path: 'errors', external: true } : undefined,
    );
  const { outputs } = await compile(outdir, {
    ...options,
    ...asCommonJs,
    entryPoints: ['lib/cli/commands/simulate.ts'],
    entryNames: 'chunks/[name]-[hash]',
    external: [...options.external, 'commander'],
    supported: { 'dynamic-import': false },
    plugins: [{ name: 'share-errors', setup: shareErrors }],
  });
  const file = basename(Object.keys(outputs)[0]);
  const args = [
    'scripts/build/write-code-cache.mjs',
    join(outdir, 'chunks', file),
    '--json',
    'scripts/build/warm-up.jsonl',
  ];
  execFileSync(process.execPath, args, { cwd: root, stdio: ['ignore', 'ignore', 2] });
  return `
    import { fileURLToPath } from 'node:url';
    import * as commander from 'commander';
    import * as errors from './lib/cli/errors.ts';
    import { runCached } from './scripts/build/cached-script.mjs';
    const file = fileURLToPath(new URL('${file}', import.meta.url));
    export const { define } = runCached(file, { commander, errors }).exports;`;
}

/** In both module formats, because `cdk init` makes a CommonJS project whose tests cannot load ES modules. */
async function library(outdir, entry) {
  const external = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });
  for (const format of [asModule, asCommonJs]) await bundle(outdir, { ...format, entryPoints: [entry], external });
}

const targets = {
  // Packages go inside, since Node takes far longer to find their hundreds of files than to read one.
  async cli(outdir) {
    const options = {
      minifyWhitespace: true,
      minifySyntax: true,
      lineLimit: 200,
      // The first two have a native part, and few commands need re2js. Only the dashboard's source loads esbuild.
      external: ['dynalite', 'level', 're2js', 'esbuild'],
    };
    const setup = (builder) =>
      builder.onLoad({ filter: /cli.commands.simulate\.ts$/ }, async () => ({
        contents: await cachedSimulate(outdir, options),
        resolveDir: root,
      }));
    await bundle(outdir, {
      ...options,
      ...asModule,
      entryPoints: { main: 'lib/cli/main.ts', 'function-worker': 'lib/local/function-worker.ts' },
      splitting: true,
      chunkNames: 'chunks/[name]-[hash]',
      plugins: [{ name: 'cached-simulate', setup }],
    });
  },

  // What a fleet's hosts download: the command line as one file, with no command but `agent`.
  agent: (outdir) =>
    bundle(outdir, {
      ...asModule,
      entryPoints: { fairlead: 'lib/cli/main.ts' },
      outExtension: { '.js': '.mjs' },
      minifyWhitespace: true,
      lineLimit: 200,
      plugins: [agentOnly],
    }),

  // Clients poll these commands, so they have a bundle of their own that starts quickly.
  slurm: (outdir) =>
    bundle(outdir, {
      ...asModule,
      entryPoints: ['lib/slurm/main.ts'],
      splitting: true,
      chunkNames: 'chunks/[name]-[hash]',
      minifyWhitespace: true,
      minifySyntax: true,
      lineLimit: 200,
    }),

  async dashboard(outdir) {
    const { tsImport } = await import('tsx/esm/api');
    const { buildDashboard } = await tsImport('../../lib/dashboard/build.ts', import.meta.url);
    await buildDashboard(outdir);
    writeLicences(outdir, ['node_modules/preact', 'node_modules/uplot']);
  },

  async functions(outdir) {
    const names = readdirSync(inCheckout('functions')).flatMap((file) => /^(.+)\.ts$/.exec(file)?.[1] ?? []);
    const options = {
      ...asModule,
      outExtension: { '.js': '.mjs' },
      alias: { '@aws-sdk/credential-provider-node': './scripts/build/lambda-credentials.mjs' },
      minify: true,
      lineLimit: 500,
    };
    await bundle(outdir, {
      ...options,
      entryPoints: names.map((name) => ({ in: `functions/${name}.ts`, out: `${name}/index` })),
    });
    // For `fairlead dev`: see lib/local/function-code.ts.
    await compile(outdir, {
      ...options,
      entryPoints: names.filter((name) => name.startsWith('jobs-')).map((name) => `functions/${name}.ts`),
      splitting: true,
      entryNames: 'local-[name]',
      chunkNames: 'local-[hash]',
    });
  },

  cdk: (outdir) => library(outdir, 'infra/index.ts'),

  client: (outdir) => library(outdir, 'lib/client/index.ts'),

  types(outdir) {
    const tsc = inCheckout('node_modules', 'typescript', 'bin', 'tsc');
    execFileSync(process.execPath, [tsc, '--project', 'scripts/build/tsconfig.types.json', '--outDir', outdir], {
      cwd: root,
      stdio: ['ignore', 2, 2],
    });
  },
};

/** Builds aside and then publishes, so that a failed build leaves the last good one in place. */
export async function buildTarget(name) {
  if (!Object.hasOwn(targets, name)) {
    throw new Error(`there is no build target "${name}"; choose from ${Object.keys(targets).join(', ')}`);
  }
  const staging = mkdtempSync(inCheckout('dist', '.staging-'));
  try {
    await targets[name](staging);
    publish({ from: staging, to: join(root, 'dist', name) });
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}
