import type { Environment } from '../environment.ts';
import { connectToAws } from './aws.ts';
import { Cluster } from './controller/cluster.ts';
import { Doorbell } from './controller/doorbell.ts';
import { Hosts } from './controller/hosts.ts';

export type FleetHosts = Pick<Hosts, 'list' | 'drain' | 'undrain'>;

/** What a fleet needs of the controller. It touches only the table's `hosts` partition and the node lane. */
export function openHosts(environment: Environment): FleetHosts {
  const { table, sender } = connectToAws(environment);
  return new Hosts(table, new Cluster(sender), new Doorbell(environment.FAIRLEAD_JOBS_DOORBELL));
}
