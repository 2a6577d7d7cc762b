import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../../lib/package-root.ts';
import { spawnNode } from '../../support/cli.ts';
import { tempDir } from '../../support/temp.ts';

/** The app that cdk.json runs, and every example. */
export const apps = [
  'infra/app.ts',
  ...readdirSync(packagePath('examples/cdk'))
    .filter((file) => file.endsWith('.ts'))
    .map((file) => `examples/cdk/${file}`),
];

/** Runs a CDK app as the CDK's command line does, but with no account and no connection. */
export async function synthesise(app, { context = {}, validate = false } = {}) {
  const outdir = tempDir();
  const env = { CDK_OUTDIR: outdir, CDK_CONTEXT_JSON: JSON.stringify(context), CDK_VALIDATION: String(validate) };
  const { status, stderr } = await spawnNode(['--import', 'tsx', app], { cwd: packagePath(), env }).exited;
  if (status !== 0) throw new Error(`${app} did not synthesise:\n${stderr}`);
  const file = join(
    outdir,
    readdirSync(outdir).find((name) => name.endsWith('.template.json')),
  );
  return { outdir, stderr, file, template: JSON.parse(readFileSync(file, 'utf8')) };
}
