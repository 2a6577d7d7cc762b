// The long run: `npm run test:faults -- [FIRST_SEED] [COUNT]`.
import { bundledSimulation } from './bundle.ts';

const simulate = await bundledSimulation();
const [first = 0, count = 10_000] = process.argv.slice(2).map(Number);
const totals: Record<string, number> = {};
let failures = 0;

for (let seed = first; seed < first + count; seed++) {
  try {
    for (const [name, value] of Object.entries(await simulate(seed))) totals[name] = (totals[name] ?? 0) + value;
  } catch (error) {
    failures++;
    console.error((error as Error).message);
  }
  if ((seed - first + 1) % 1000 === 0) console.error(`${seed - first + 1} seeds run`);
}

console.log(totals);
console.log(`${count - failures} of ${count} seeds passed`);
process.exitCode = failures > 0 || !(count > 0) ? 1 : 0;
