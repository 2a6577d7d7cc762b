import { randomUUID } from 'node:crypto';
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import type { LocalFunction } from './local-function.ts';
import { account, host } from './names.ts';

/** Invokes a function as a Function URL would. `authorizer` says who the caller proved to be. */
export async function callFunctionUrl(target: LocalFunction, request: Request, authorizer?: object): Promise<Response> {
  const url = new URL(request.url);
  const body = Buffer.from(await request.arrayBuffer());
  const now = new Date();
  const event: APIGatewayProxyEventV2 = {
    version: '2.0',
    routeKey: '$default',
    rawPath: url.pathname,
    rawQueryString: url.search.slice(1),
    ...(url.search !== '' && { queryStringParameters: Object.fromEntries(url.searchParams) }),
    headers: Object.fromEntries(request.headers),
    ...(body.length > 0 && { body: body.toString('base64') }),
    isBase64Encoded: body.length > 0,
    requestContext: {
      accountId: account,
      apiId: target.definition.name,
      domainName: url.host,
      domainPrefix: target.definition.name,
      http: {
        method: request.method,
        path: url.pathname,
        protocol: 'HTTP/1.1',
        sourceIp: host,
        userAgent: request.headers.get('user-agent') ?? '',
      },
      requestId: randomUUID(),
      routeKey: '$default',
      stage: '$default',
      time: now.toISOString(),
      timeEpoch: now.getTime(),
      ...(authorizer && { authorizer }),
    },
  };
  const result = (await target.invoke(event)) as APIGatewayProxyStructuredResultV2;
  return new Response(result.body ? Buffer.from(result.body, result.isBase64Encoded ? 'base64' : 'utf8') : null, {
    status: result.statusCode ?? 200,
    headers: Object.entries(result.headers ?? {}).map(([name, value]): [string, string] => [name, String(value)]),
  });
}
