import type { ApplicationBody } from '../../api/bodies.ts';
import { counted } from '../../counted.ts';
import type { Explanation } from '../../protocol/events.ts';
import type { Request } from '../../protocol/requests.ts';
import type { Target } from '../target.ts';
import { fitsUrl, pollFor, readCluster } from './poster.ts';

const applicationsMax = 10;
const placementsMax = 10;
/** Long enough for a cold cycle, and bearable when there is none. */
const patienceMs = 3000;

/** What became of a file's asks. Placements answer no request, so they are not among any request's replies. */
export class Outcome {
  readonly #applications = new Map<string, { rmID: string; path: string }>();
  #hasMore = false;

  note(request: Request): void {
    if (request.type !== 'AllocationRequest') return;
    for (const { partition, applicationID, problem } of request.allocations) {
      if (problem !== undefined || !fitsUrl(`${partition}/${applicationID}`)) continue;
      const path = `/partition/${encodeURIComponent(partition)}/application/${encodeURIComponent(applicationID)}`;
      const key = request.rmID + path;
      if (this.#applications.size < applicationsMax) this.#applications.set(key, { rmID: request.rmID, path });
      else this.#hasMore ||= !this.#applications.has(key);
    }
  }

  async *describe(target: Target): AsyncGenerator<string> {
    const deadline = Date.now() + patienceMs;
    for (const { rmID, path } of this.#applications.values()) {
      let waits: Explanation['waiting'] = [];
      await pollFor(deadline - Date.now(), async () => {
        waits = (await readCluster<Explanation>(target, rmID, `${path}/explain`))?.waiting ?? [];
        return waits.some(({ reason }) => reason === 'next-cycle') ? undefined : waits;
      });
      const application = await readCluster<ApplicationBody>(target, rmID, `${path}?limit=${placementsMax + 1}`);
      if (!application) continue;
      const { applicationID, queueName, allocations = [] } = application;
      yield `${applicationID} in ${queueName}`;
      for (const { allocationKey, nodeId } of allocations.slice(0, placementsMax)) {
        yield `  placed ${allocationKey} on ${nodeId}`;
      }
      if (allocations.length > placementsMax) yield '  and more';
      for (const { allocationKeys, message } of waits.slice(0, placementsMax)) {
        const asks = allocationKeys.length === 1 ? allocationKeys[0] : counted(allocationKeys.length, 'ask');
        yield `  ${asks} waiting: ${message}`;
      }
    }
    if (this.#hasMore) yield '`fairlead apps` lists the other applications';
  }
}
