import { packagePath } from '../package-root.ts';

const fromSource = import.meta.url.endsWith('.ts');

/** The file that holds a function: its source in a checkout, else the very bundle that is deployed. */
export function defaultCodeOf(name: string): string {
  return fromSource ? packagePath('functions', `${name}.ts`) : packagePath('dist', 'functions', name, 'index.mjs');
}

export function workerCode(): string {
  return fromSource
    ? packagePath('lib', 'local', 'source-worker.mjs')
    : packagePath('dist', 'cli', 'function-worker.js');
}
