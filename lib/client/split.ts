import { limits } from '../protocol/limits.ts';
import type { RequestMessage } from '../protocol/messages.ts';
import { stringifyExact } from '../protocol/wire.ts';
import { RequestRefusedError } from './errors.ts';

/** One SQS message of a request. */
export interface RequestPart {
  readonly id: string;
  readonly text: string;
}

/** The items of a request, in two lists that the scheduler applies one after the other. */
export interface ItemLists {
  readonly first: readonly unknown[];
  readonly second: readonly unknown[];
  bodyOf(first: readonly unknown[], second: readonly unknown[]): object;
}

/** Splits a request by items and bytes. The same request gives the same parts, whose ids are `ID`, `ID.2`, `ID.3`… */
export function splitRequest(request: RequestMessage & { readonly id: string }): RequestPart[] {
  const lists = itemListsOf(request);
  if (!lists) return [partOf(request, request.id)];

  const { first, second, bodyOf } = lists;
  const starts = [0];
  let count = 0;
  let bytes = 0;
  for (const [index, item] of [...first, ...second].entries()) {
    const itemBytes = Buffer.byteLength(stringifyExact(item)) + 1;
    if (count === limits.clientItemsPerMessage || (count > 0 && bytes + itemBytes > limits.clientBytesPerMessage)) {
      starts.push(index);
      count = 0;
      bytes = 0;
    }
    count += 1;
    bytes += itemBytes;
  }
  return starts.map((start, index) => {
    const end = starts[index + 1] ?? first.length + second.length;
    const fromSecond = second.slice(Math.max(0, start - first.length), Math.max(0, end - first.length));
    const body = bodyOf(first.slice(start, end), fromSecond);
    return partOf({ ...request, body }, index === 0 ? request.id : `${request.id}.${index + 1}`);
  });
}

export function itemListsOf({ type, body }: RequestMessage): ItemLists | undefined {
  switch (type) {
    case 'NodeRequest':
      return { first: body.nodes ?? [], second: [], bodyOf: (nodes) => ({ ...body, nodes }) };
    case 'ApplicationRequest':
      return {
        first: body.new ?? [],
        second: body.remove ?? [],
        bodyOf: (added, remove) => ({ ...body, new: added, remove }),
      };
    case 'AllocationRequest':
      return {
        first: body.allocations ?? [],
        second: body.releases?.allocationsToRelease ?? [],
        bodyOf: (allocations, allocationsToRelease) => ({ ...body, allocations, releases: { allocationsToRelease } }),
      };
    default:
      return undefined;
  }
}

function partOf(request: { readonly type: string; readonly body: object }, id: string): RequestPart {
  if (id.length > limits.requestIDLength) {
    throw new RequestRefusedError(`${id} is over ${limits.requestIDLength} characters: give the request a shorter id`);
  }
  const text = stringifyExact({ ...request, id });
  const bytes = Buffer.byteLength(text);
  if (bytes > limits.requestBytes) {
    throw new RequestRefusedError(
      `a ${request.type} needs a message of ${bytes} bytes, and SQS takes ${limits.requestBytes}: ` +
        'a configuration or a single item cannot be split, so make it smaller',
    );
  }
  return { id, text };
}
