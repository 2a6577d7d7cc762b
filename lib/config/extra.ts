import type { StringMap } from '../protocol/values.ts';

/** What a registration's `extraConfig` means. No key alters a scheduling decision. */
export interface ExtraSettings {
  readonly trackEvents: boolean;
  /** The most events that REST keeps. */
  readonly eventHistorySize: number;
  /** The most events in one REST answer. */
  readonly eventBatchSize: number;
}

const falseSpellings = ['0', 'f', 'F', 'false', 'False', 'FALSE'];

function sizeOr(fallback: number, text = ''): number {
  return (/^\d{1,15}$/.test(text) && Number(text)) || fallback;
}

/** A value that cannot be read gives the default. */
export function extraSettings(extraConfig: StringMap): ExtraSettings {
  return {
    trackEvents: !falseSpellings.includes(extraConfig['event.trackingEnabled'] ?? ''),
    eventHistorySize: sizeOr(100_000, extraConfig['event.ringBufferCapacity']),
    eventBatchSize: sizeOr(10_000, extraConfig['event.RESTResponseSize']),
  };
}
