// Node does not carry a loader over to a worker, so one that runs TypeScript sources registers its own.
import { register } from 'tsx/esm/api';

register();
await import('./function-worker.ts');
