/** A failure that the user can act on. It is printed without a stack, and the exit status is 1. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
}
