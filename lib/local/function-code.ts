import { packagePath } from '../package-root.ts';

const fromSource = import.meta.url.endsWith('.ts');

/**
 * The file that holds a function: its source in a checkout, else the very bundle that is deployed. The job controller's
 * functions share a thread, so they have a build in which they share their code too, and it is compiled only once.
 */
export function defaultCodeOf(name: string): string {
  if (fromSource) return packagePath('functions', `${name}.ts`);
  return packagePath('dist', 'functions', name.startsWith('jobs-') ? `local-${name}.mjs` : `${name}/index.mjs`);
}

export function workerCode(): string {
  return fromSource
    ? packagePath('lib', 'local', 'source-worker.mjs')
    : packagePath('dist', 'cli', 'function-worker.js');
}
