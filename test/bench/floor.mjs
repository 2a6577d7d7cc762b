// Usage: node floor.mjs WORKLOAD. The least that any scheduler in Node must do: parse each line, remember each ask,
// and print a placement for it. Nothing is checked and nothing is decided.
import { readFileSync, writeFileSync } from 'node:fs';

const known = new Map();
let line = 0;
for (const text of readFileSync(process.argv[2], 'utf8').split('\n')) {
  line++;
  if (text.trim() === '') continue;
  const placements = [];
  for (const ask of JSON.parse(text).body?.allocations ?? []) {
    known.set(ask.allocationKey, ask);
    placements.push({ ...ask, nodeID: `node-${known.size % 5000}` });
  }
  const replies = [{ type: 'AllocationResponse', body: { new: placements } }];
  writeFileSync(1, `${JSON.stringify({ line, replies })}\n`);
}
