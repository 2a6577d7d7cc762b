import type { IncomingMessage } from 'node:http';

const loopbackHost = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/** Why a request must be taken for one made by another site's page, or undefined if it may be served. */
export function crossSiteReason({ headers, method, url }: IncomingMessage): string | undefined {
  const { host = '', origin, 'sec-fetch-site': site, 'sec-fetch-dest': destination } = headers;
  // A site can point its own name at 127.0.0.1 and so become "same origin", but its name stays in this header.
  if (!loopbackHost.test(host)) return 'the Host header must name 127.0.0.1 or localhost';
  if (origin !== undefined && origin !== `http://${host.toLowerCase()}`)
    return 'requests from other origins are not served';
  if (site === undefined || site === 'same-origin' || site === 'none') return undefined;
  const followsLinkToDashboard = method === 'GET' && destination === 'document' && url === '/';
  return followsLinkToDashboard ? undefined : "requests from other sites' pages are not served";
}
