// Usage: npm run test:kills [-- COUNT]
import { cleanUp } from '../support/cleanup.ts';
import { killUnderLoad } from './trial.ts';

const kills = Number(process.argv[2] ?? 20);
if (!Number.isInteger(kills) || kills < 1) throw new Error('give the number of kills, such as 20');
const { requests, placements } = await killUnderLoad(kills, (count) =>
  console.error(`kill ${count} of ${kills}`),
).finally(cleanUp);
console.log(`${kills} kills, ${requests} requests, ${placements} placements: nothing lost, nothing doubled`);
