import { InvalidArgumentError } from 'commander';
import { recordDetailTypes } from '../protocol/bus.ts';
import type { EventType } from '../protocol/events.ts';

export const allEventTypes = Object.keys(recordDetailTypes) as readonly EventType[];

export function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('A port is a whole number from 0 to 65535.');
}

export function parseEventTypes(text: string): readonly EventType[] {
  return text.split(',').flatMap((word) => {
    const name = word.trim().toUpperCase();
    if (name === 'ALL' || name === 'NONE') return name === 'ALL' ? allEventTypes : [];
    const type = allEventTypes.find((known) => known === name || (known === 'APP' && name === 'APPLICATION'));
    if (!type) throw new InvalidArgumentError(`Choose from ${allEventTypes.join(', ').toLowerCase()}, all and none.`);
    return type;
  });
}
