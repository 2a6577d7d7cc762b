// Installs the committed code outside the checkout, as a user would. Needs git and the npm registry.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, it } from 'vitest';
import { packagePath } from '../../lib/package-root.ts';
import { spawnNode } from '../support/cli.ts';
import { tempDir } from '../support/temp.ts';

const { devDependencies } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8'));

/** Without the variables of the `npm run` that started this check, which describe the checkout. */
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_(?!config_registry)/.test(name)));

function run(cwd, program, args, more = {}) {
  return execFileSync(program, args, { cwd, env: { ...env, ...more }, encoding: 'utf8', stdio: 'pipe' });
}

function freshClone() {
  const clone = tempDir();
  run(clone, 'git', ['clone', '--quiet', packagePath(), '.']);
  return clone;
}

const sources = {
  'npm pack'() {
    const clone = freshClone();
    return join(clone, run(clone, 'npm', ['pack', '--silent']).trim());
  },
  'a git URL': () => `git+${pathToFileURL(freshClone())}`,
};

describe.each(Object.keys(sources))('installed from %s', (source) => {
  let project;
  const inProject = (...parts) => join(project, ...parts);
  const fairlead = (...args) => spawnNode([inProject('node_modules/.bin/fairlead'), ...args], { cwd: project });
  const node = (args, more) => run(project, process.execPath, args, more);

  beforeAll(() => {
    project = tempDir();
    writeFileSync(inProject('package.json'), '{"type":"module"}');
    run(project, 'npm', ['install', '--engine-strict', sources[source]()]);
  });

  it('brings its licence, and neither sources nor the CDK', () => {
    const files = readdirSync(inProject('node_modules/fairlead')).filter((name) => name !== 'node_modules');
    expect(files.sort()).toEqual(['LICENSE', 'NOTICE', 'README.md', 'dist', 'package.json', 'schemas']);
    expect(existsSync(inProject('node_modules/aws-cdk-lib'))).toBe(false);
  });

  it('schedules and runs a job under `fairlead dev`, and serves the dashboard', async () => {
    const dev = fairlead('dev', '--port', '0', '--agent');
    const [, url] = await dev.waitFor(/listening on (\S+)/);
    expect(await fairlead('run', '--', 'sh', '-c', 'echo hi; exit 3').exited).toMatchObject({
      status: 3,
      stdout: 'hi\n',
    });
    expect((await fetch(`${url}/dashboard.js`)).status).toBe(200);
    expect((await dev.stop()).status).toBe(0);
  });

  it('has the client, in both module formats, and the schemas', () => {
    const [schema] = readdirSync(packagePath('schemas'));
    expect(
      node(['--input-type=module', '-e', 'console.log(typeof (await import("fairlead/client")).ResourceManager)']),
    ).toBe('function\n');
    const print = (code) => node(['--no-experimental-require-module', '--input-type=commonjs', '-p', code]);
    expect(print('typeof require("fairlead/client").ResourceManager')).toBe('function\n');
    expect(print(`require("fairlead/schemas/${schema}").$schema`)).toContain('json-schema.org');
  });

  it('type-checks and synthesises CDK apps, in both module formats', () => {
    const tools = ['aws-cdk-lib', 'constructs', 'typescript', '@types/node'];
    run(project, 'npm', ['install', '--save-dev', ...tools.map((name) => `${name}@${devDependencies[name]}`)]);
    cpSync(packagePath('examples/cdk'), project, { recursive: true });
    cpSync(inProject('minimal.ts'), inProject('common.cts'));
    // These would not be errors if the declarations had decayed to `any`.
    const misuse = `import { QueueConfig } from 'fairlead/cdk';
      import { ResourceManager } from 'fairlead/client';
      // @ts-expect-error
      QueueConfig.fromFile(1);
      // @ts-expect-error
      export const ask = (rm: ResourceManager) => rm.ask([{ allocationKey: 1 }]);`;
    writeFileSync(inProject('misuse.ts'), misuse);
    const compilerOptions = { module: 'nodenext', strict: true, skipLibCheck: true, types: ['node'] };
    writeFileSync(inProject('tsconfig.json'), JSON.stringify({ compilerOptions }));
    node([inProject('node_modules/typescript/bin/tsc')]);

    for (const [app, stack] of [
      ['minimal.js', 'Scheduling'],
      ['common.cjs', 'Scheduling'],
      ['fleet.js', 'Compute'],
    ]) {
      const outdir = tempDir();
      node([app], { CDK_OUTDIR: outdir, CDK_VALIDATION: 'false' });
      expect(readFileSync(join(outdir, `${stack}.template.json`), 'utf8')).toContain('Custom::FairleadCluster');
    }
  });
});
