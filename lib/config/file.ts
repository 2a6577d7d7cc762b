import { readFileSync } from 'node:fs';

/** The message names the file and the cause. */
export class ConfigurationFileError extends Error {
  override readonly name = 'ConfigurationFileError';
}

const causes: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a directory',
  EACCES: 'permission denied',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text; save it as UTF-8',
};

/** The text of a configuration file, for `readConfiguration`. */
export function readConfigurationText(path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new ConfigurationFileError(`cannot read ${path}: ${causes[code] ?? message}`, { cause: error });
  }
}
