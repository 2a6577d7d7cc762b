import type { AccountingPage } from '../../protocol/accounting.ts';
import { quote } from '../../protocol/describe.ts';
import { ApiError } from '../answer.ts';
import { type Call, findPartition } from '../lookup.ts';
import { readPaging } from '../query.ts';

/** Without `limit` the answer is whole, so that no caller takes a part for the total. Queues come before users. */
export function getAccounting(call: Call): AccountingPage {
  const { name, queueMeters, userMeters } = findPartition(call);
  const { limit = Infinity, after = '' } = readPaging(call.request);
  if (after !== '' && !/^(queue|user):/.test(after)) {
    throw new ApiError(400, `after must be the next of the previous page, such as "user:NAME", not ${quote(after)}`);
  }
  // One more than the page holds shows whether there is another page.
  const ids = [
    ...queueMeters.firstNames(limit + 1, (path) => `queue:${path}` > after).map((path) => `queue:${path}`),
    ...userMeters.firstNames(limit + 1, (user) => `user:${user}` > after).map((user) => `user:${user}`),
  ];
  const page = ids.slice(0, limit);
  const namesOf = (prefix: string) => page.filter((id) => id.startsWith(prefix)).map((id) => id.slice(prefix.length));
  const next = ids.length > limit ? page.at(-1) : undefined;
  return { ...call.engine.accounting(name, call.nowMs, { queues: namesOf('queue:'), users: namesOf('user:') }), next };
}
