/** The request was not applied: the client could not fit it in a message, or the scheduler refused it. */
export class RequestRefusedError extends Error {
  override readonly name = 'RequestRefusedError';
}

/** The request may or may not be applied. Sending it again under the same id is safe. */
export class OutcomeUnknownError extends Error {
  override readonly name = 'OutcomeUnknownError';
  readonly requestId: string;

  constructor(message: string, requestId: string, options?: ErrorOptions) {
    super(message, options);
    this.requestId = requestId;
  }
}

/** The REST API answered with an error. */
export class RestError extends Error {
  override readonly name = 'RestError';
  readonly status: number;

  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // `fetch` says only "fetch failed", and keeps the reason in its cause.
  return error instanceof TypeError && error.cause instanceof Error ? error.cause.message : error.message || error.name;
}
