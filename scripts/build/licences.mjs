import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inCheckout } from '../checkout.mjs';

/** The folders of the packages that have code in a build, from esbuild's metafile. */
export function packagesOf(metafile) {
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  return [...new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []))].sort();
}

/** Writes the licence and notice files of bundled packages beside the bundle, each distinct text once. */
export function writeLicences(outdir, folders) {
  const packagesByText = new Map();
  for (const folder of folders) {
    const { name, version, license } = JSON.parse(readFileSync(inCheckout(folder, 'package.json'), 'utf8'));
    const texts = readdirSync(inCheckout(folder))
      .filter((file) => /^(licen[sc]e|notice|copying)/i.test(file))
      .map((file) => readFileSync(inCheckout(folder, file), 'utf8').trim());
    const text = texts.join('\n\n') || `Licensed under ${license}. The package has no licence file.`;
    packagesByText.set(text, [...(packagesByText.get(text) ?? []), `${name} ${version} (${license})`]);
  }
  const sections = [...packagesByText].map(([text, names]) => `${names.join('\n')}\n\n${text}\n`);
  if (sections.length > 0)
    writeFileSync(join(outdir, 'THIRD-PARTY-LICENSES.txt'), sections.join(`\n${'='.repeat(80)}\n\n`));
}
