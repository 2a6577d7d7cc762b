/** An answer of the job API other than success, on either side of the wire. */
export class JobApiError extends Error {
  override readonly name = 'JobApiError';
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}
