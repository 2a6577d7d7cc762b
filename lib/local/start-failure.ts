import { readFileSync } from 'node:fs';
import { StoreFormatError, StoreLockedError } from './sqs/store.ts';

interface Attempt {
  readonly data: string;
  readonly port: number;
  readonly addressFile: string;
}

function describeHolder(addressFile: string): string {
  try {
    const { pid, url } = JSON.parse(readFileSync(addressFile, 'utf8'));
    return ` (process ${pid}, ${url})`;
  } catch {
    // It is still starting, or already stopping.
    return '';
  }
}

/** The cause and the remedy, if the failure is one that the user can mend. */
export function explainStartFailure(error: unknown, { data, port, addressFile }: Attempt): string | undefined {
  const elsewhere = 'choose another directory with --data';
  if (error instanceof StoreLockedError) {
    return `${data} is in use by another \`fairlead dev\`${describeHolder(addressFile)}: stop that one, or ${elsewhere}`;
  }
  if (error instanceof StoreFormatError) return `${error.message}: upgrade Fairlead, or ${elsewhere}`;
  const { code, syscall, message, cause } = error as NodeJS.ErrnoException;
  if (syscall === 'listen') {
    const why = code === 'EADDRINUSE' ? 'is in use' : `cannot be used (${code})`;
    return `port ${port} ${why}: choose another with --port, or let --port 0 pick one`;
  }
  if (syscall === 'mkdir' || code?.startsWith('LEVEL_')) {
    return `cannot keep data in ${data} (${cause instanceof Error ? cause.message : message}): ${elsewhere}`;
  }
  return undefined;
}
