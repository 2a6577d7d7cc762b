import type { RequestMessage } from '../protocol/messages.ts';
import { readRequestText } from '../protocol/read-request.ts';
import type { DeadLetter } from './dead-letter-queue.ts';

export type Redrive = { readonly request: RequestMessage } | { readonly obstacle: string };

/** The request that gives a dead letter another try, or why there is none. A letter picked by id is trusted more. */
export function planRedrive(letter: DeadLetter, { isNamed }: { readonly isNamed: boolean }): Redrive {
  const read = readRequestText(letter.body);
  if (!read.ok) return { obstacle: `it would be refused again: ${read.reason}` };
  const { type, rmID, epoch } = read.request;
  const byName = 'name its id to send it all the same';
  if (!isNamed && (letter.untrusted || letter.rmID !== rmID)) {
    return { obstacle: `its sender is not known to speak for ${rmID}; ${byName}` };
  }
  if (!isNamed && type === 'RegisterResourceManagerRequest' && !read.request.ifAbsent) {
    return { obstacle: `a registration wipes the cluster; ${byName}` };
  }
  const original: RequestMessage = JSON.parse(quoteLongIntegers(letter.body.trim()));
  // The id comes from the letter, so that a redrive that is interrupted and run again applies it once.
  return { request: { ...original, id: `redrive-${letter.id}`, epoch: epoch ?? letter.epoch } };
}

/** `JSON.parse` would round them, and the protocol takes a 64-bit integer as a string just as well. */
function quoteLongIntegers(json: string): string {
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) =>
    /^-?\d{16,}$/.test(token) ? `"${token}"` : token,
  );
}
