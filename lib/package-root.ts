import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/**
 * The absolute path of a file in this package, such as `packagePath('dist', 'dashboard')`.
 * The package finds itself by name, so the answer is the same from source and from any bundle in `dist`.
 */
export function packagePath(...parts: string[]): string {
  const manifest = createRequire(import.meta.url).resolve('fairlead/package.json');
  return join(dirname(manifest), ...parts);
}
