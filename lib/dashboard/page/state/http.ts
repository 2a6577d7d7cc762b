import { authorization } from './token.ts';

class HttpError extends Error {
  readonly status: number;
  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export type Query = Readonly<Record<string, string | number | undefined>>;

const answerMsMax = 60_000;

/** A path in which each value is one segment, whatever it holds. */
export function path(fixed: TemplateStringsArray, ...values: readonly string[]): string {
  return String.raw(fixed, ...values.map(encodeURIComponent));
}

export async function getJson<T>(url: string, signal: AbortSignal, query: Query = {}): Promise<T> {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  const response = await fetch(given.length > 0 ? `${url}?${new URLSearchParams(given)}` : url, {
    headers: authorization(),
    signal: AbortSignal.any([signal, AbortSignal.timeout(answerMsMax)]),
  }).catch((cause: unknown) => {
    throw new Error('Fairlead does not answer. Is the command that serves this page still running?', { cause });
  });
  if (response.ok) return response.json();
  const body: { message?: string } = await response.json().catch(() => ({}));
  throw new HttpError(
    response.status,
    body.message ?? `The server answered ${response.status} ${response.statusText}.`,
  );
}

/** Null where the answer has this status. */
export async function nullOn<T>(status: number, reading: Promise<T>): Promise<T | null> {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof HttpError && error.status === status) return null;
    throw error;
  }
}
