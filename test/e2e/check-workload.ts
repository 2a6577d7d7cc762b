// Usage: npm run check:workload -- FILE
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { readScenario } from '../../lib/protocol/scenario.ts';
import { cleanUp } from '../support/cleanup.ts';
import type { Message } from './driver.ts';
import { checkWorkload } from './schedule.ts';

const [file] = process.argv.slice(2);
if (file === undefined) throw new Error("give a scenario file that holds one resource manager's requests");
const steps = [...readScenario(readFileSync(resolve(process.env.INIT_CWD ?? '', file)))];
const messages = steps.flatMap((step) => (step.kind === 'request' ? [step.message as Message] : []));
const { placed, waiting, heldBack } = await checkWorkload(messages).finally(cleanUp);
console.log(`${placed} asks placed and ${waiting} waiting, of which ${heldBack} fit a node but not their quota.
No node is overfilled, no ask was placed twice, and no other ask waits that an unreserved node could take.
After kill -9 the state is the same, and scheduling goes on.`);
