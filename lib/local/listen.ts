import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { host } from './names.ts';

/** Listens on the loopback address only, and gives the server's origin. */
export async function listen(server: Server, port: number): Promise<string> {
  // Clients keep idle connections; closing one just as it is reused would look like a failed call.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, host), 'listening');
  return `http://${host}:${(server.address() as AddressInfo).port}`;
}

export async function close(server: Server): Promise<void> {
  const closed = new Promise((resolve) => server.close(resolve));
  server.closeAllConnections();
  await closed;
}
