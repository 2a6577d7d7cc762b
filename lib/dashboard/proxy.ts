import { createServer, type Server } from 'node:http';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { type Context, Hono } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { ApiFetch } from '../client/rest.ts';
import { bears } from '../jobs/secret.ts';
import { crossSiteReason } from '../local/same-site.ts';
import { createDashboard } from './serve.ts';

export interface ProxyOptions {
  /** Every read must bear it: other users of this machine can reach the port too. */
  readonly token: string;
  readonly fetch: ApiFetch;
  readonly jobsFetch?: ApiFetch | undefined;
}

/** The dashboard for a deployed stack. It passes on GETs alone, with none of the browser's headers. */
export function createProxy({ token, fetch, jobsFetch }: ProxyOptions): Server {
  const forwardTo =
    (upstream: ApiFetch | undefined) =>
    async (context: Context): Promise<Response> => {
      if (!bears(context.req.header('authorization'), token)) {
        return context.json({ message: 'Open the whole link that `fairlead dashboard` printed.' }, 401);
      }
      if (!upstream) return context.json({ message: 'This stack does not run jobs.' }, 404);
      const { pathname, search } = new URL(context.req.url);
      const answer = await upstream(pathname + search, { headers: { accept: 'application/json' } });
      if (answer.status === 403) {
        const said = (await answer.text()).slice(0, 300);
        return context.json({ message: `Your AWS credentials have expired or may not read this API: ${said}` }, 403);
      }
      return context.body(await answer.arrayBuffer(), answer.status as ContentfulStatusCode, {
        'Content-Type': 'application/json',
        'X-Content-Type-Options': 'nosniff',
        'Cache-Control': 'no-store',
      });
    };

  const app = new Hono<{ Bindings: HttpBindings }>()
    .use(async (context, next) => {
      const reason = crossSiteReason(context.env.incoming);
      if (reason !== undefined) return context.json({ message: reason }, 403);
      if (context.req.method !== 'GET')
        return context.json({ message: 'The dashboard only reads.' }, 405, { Allow: 'GET' });
      return next();
    })
    .route('/', createDashboard())
    .get('/ws/v1/*', forwardTo(fetch))
    .get('/rm/:rmID/ws/v1/*', forwardTo(fetch))
    .get('/jobs/v1/*', forwardTo(jobsFetch))
    .onError((error, context) => context.json({ message: error.message }, 502));
  return createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
}
