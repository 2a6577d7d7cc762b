const loopbackHost = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/** Why a request must be taken for one made by another site's page, or undefined if it may be served. */
export function crossSiteReason({ headers, method, url }: Request): string | undefined {
  const host = headers.get('host') ?? '';
  // A site can point its own name at 127.0.0.1 and so become "same origin", but its name stays in this header.
  if (!loopbackHost.test(host)) return 'the Host header must name 127.0.0.1 or localhost';
  const origin = headers.get('origin');
  if (origin !== null && origin !== `http://${host.toLowerCase()}`) return 'requests from other origins are not served';
  const site = headers.get('sec-fetch-site');
  if (site === null || site === 'same-origin' || site === 'none') return undefined;
  const followsLinkToDashboard =
    method === 'GET' && headers.get('sec-fetch-dest') === 'document' && new URL(url).pathname === '/';
  return followsLinkToDashboard ? undefined : "requests from other sites' pages are not served";
}
