import type { SQSClient } from '@aws-sdk/client-sqs';
import { SignatureV4 } from '@smithy/signature-v4';
import type { Accounting, Demand, Explanation } from '../protocol/events.ts';
import type { Reply } from '../protocol/replies.ts';
import { RestError } from './errors.ts';

/** Any client of the AWS SDK, for its region and credentials. */
export interface AwsIdentity {
  readonly config: Pick<SQSClient['config'], 'credentials' | 'region' | 'sha256'>;
}

export interface ApiRequest {
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly signal?: AbortSignal;
}

export type ApiFetch = (path: string, request?: ApiRequest) => Promise<Response>;

const answerTimeoutMs = 60_000;

/** A `fetch` for paths under one URL. With `signAs` it signs as a Lambda function URL with IAM authentication needs. */
export function createApiFetch(baseUrl: string, signAs?: AwsIdentity): ApiFetch {
  const signer = signAs && new SignatureV4({ service: 'lambda', ...pickSigning(signAs) });
  return async (path, { method = 'GET', headers = {}, body, signal } = {}) => {
    const url = new URL(baseUrl.replace(/\/$/, '') + path);
    const { searchParams } = url;
    const query = Object.fromEntries([...searchParams.keys()].map((name) => [name, searchParams.getAll(name)]));
    // AWS reads a `+` in a query differently from the signer, so spaces travel as %20.
    url.search = url.search.replaceAll('+', '%20');
    const signed = await signer?.sign({
      method,
      protocol: url.protocol,
      hostname: url.hostname,
      path: url.pathname,
      query,
      headers: { ...headers, host: url.host },
      body,
    });
    return fetch(url, {
      method,
      headers: signed?.headers ?? headers,
      body,
      redirect: 'manual',
      signal: signal ?? AbortSignal.timeout(answerTimeoutMs),
    });
  };
}

function pickSigning({ config: { credentials, region, sha256 } }: AwsIdentity): AwsIdentity['config'] {
  return { credentials, region, sha256 };
}

/** The text of a successful answer. Any other becomes a `RestError` with the API's own message. */
export async function textOf(response: Response): Promise<string> {
  const text = await response.text();
  if (response.ok) return text;
  const isJson = response.headers.get('content-type')?.includes('json');
  const { message }: { message?: string } = isJson ? JSON.parse(text) : {};
  throw new RestError(message ?? `the API answered ${response.status}: ${text.slice(0, 200)}`, response.status);
}

export interface RestReaderOptions {
  readonly apiUrl: string;
  readonly rmID: string;
  /** @default unsigned, as `fairlead dev` expects */
  readonly signAs?: AwsIdentity;
}

/** Reads one cluster over REST. */
export class RestReader {
  readonly #fetch: ApiFetch;
  readonly #prefix: string;

  constructor({ apiUrl, rmID, signAs }: RestReaderOptions) {
    this.#fetch = createApiFetch(apiUrl, signAs);
    this.#prefix = `/rm/${encodeURIComponent(rmID)}/ws/v1`;
  }

  /** Any JSON route, by its path after `/ws/v1`. Integers above 2^53 are rounded. */
  async get<Body>(path: string): Promise<Body> {
    return JSON.parse(await textOf(await this.#fetch(this.#prefix + path)));
  }

  demand(partition = 'default'): Promise<Demand> {
    return this.get(`/partition/${encodeURIComponent(partition)}/demand`);
  }

  accounting(partition = 'default'): Promise<Accounting> {
    return this.get(`/partition/${encodeURIComponent(partition)}/accounting`);
  }

  /** Undefined unless the application is live. */
  explain(applicationID: string, partition = 'default'): Promise<Explanation | undefined> {
    const application = `/partition/${encodeURIComponent(partition)}/application/${encodeURIComponent(applicationID)}`;
    return unlessMissing(this.get(`${application}/explain`));
  }

  /** Undefined until the request has been applied. */
  async repliesTo(requestId: string): Promise<readonly Reply[] | undefined> {
    return (await unlessMissing(this.get<{ replies: Reply[] }>(`/requests/${encodeURIComponent(requestId)}`)))?.replies;
  }
}

export async function unlessMissing<Body>(reading: Promise<Body>): Promise<Body | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof RestError && error.status === 404) return undefined;
    throw error;
  }
}
