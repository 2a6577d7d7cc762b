import type { Item } from './ports.ts';

/** Written on every item. It covers the items and all that is packed in them, the engine's records included. */
export const formatVersion = 1;

export class NewerFormatError extends Error {
  override readonly name = 'NewerFormatError';
}

export function checkFormat(item: Item): Item {
  if (Number(item.format) <= formatVersion) return item;
  throw new NewerFormatError(
    `${item.pk} is stored in format ${item.format}, and this release of Fairlead reads up to format ${formatVersion}; upgrade Fairlead`,
  );
}

/** Something that the head refers to is missing or damaged. Most likely clean-up overtook the reader. */
export class GapError extends Error {
  override readonly name = 'GapError';
}

/** Another writer moved the head. Whether our own write is part of the stream is unknown. */
export class ConflictError extends Error {
  override readonly name = 'ConflictError';
}

export function textOf(item: Item | undefined, name: string): string | undefined {
  const value = item?.[name];
  return typeof value === 'string' ? value : undefined;
}

export function numberOf(item: Item | undefined, name: string): number | undefined {
  const value = item?.[name];
  return typeof value === 'number' ? value : undefined;
}

/** Numbers that are compared as text. */
export function padded(value: number): string {
  return String(value).padStart(16, '0');
}
