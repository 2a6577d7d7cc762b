import type { ReplyMessage } from '../protocol/replies.ts';
import type { Lane } from '../protocol/values.ts';

interface StreamPosition {
  readonly incarnation: string;
  /** The last message taken in order. */
  readonly sequence: number;
  /** Messages that came ahead of their turn, by rising sequence. */
  readonly held: readonly ReplyMessage[];
  readonly heldSinceMs?: number;
}

/** How far an RM has read its replies. It is plain JSON: store it together with the effects of the messages. */
export interface ReplyPosition {
  readonly version: 1;
  /** The epoch to put on requests; 0 until a reply has told it. */
  readonly epoch: number;
  readonly incarnation?: string;
  readonly formerIncarnations: readonly string[];
  readonly streams: Readonly<Partial<Record<Lane, StreamPosition>>>;
}

/** A new table, a new registration, or replies that never came. */
export type ResyncCause = 'incarnation' | 'epoch' | 'gap';

export interface ReplyStep {
  readonly position: ReplyPosition;
  /** What to act on now, in order. */
  readonly messages: readonly ReplyMessage[];
  /** Set if the RM's picture can no longer be trusted: register with `ifAbsent`, then send a `ResyncRequest`. */
  readonly resync?: ResyncCause;
}

export interface GapOptions {
  /** @default Date.now() */
  readonly nowMs?: number;
  /**
   * How many early messages a stream keeps while it waits for a missing one. With 0 a position stays a few hundred
   * bytes, and every gap costs a resync.
   * @default 100
   */
  readonly heldMax?: number;
  /** @default 120000, since the scheduler sends again within about a minute */
  readonly gapWaitMs?: number;
}

export const initialPosition: ReplyPosition = { version: 1, epoch: 0, formerIncarnations: [], streams: {} };

const formerIncarnationsKept = 8;

/** Takes one message from the reply queue: orders it, and drops it if it is a repeat or of an older epoch. */
export function acceptReply(position: ReplyPosition, message: ReplyMessage, options: GapOptions = {}): ReplyStep {
  if (position.formerIncarnations.includes(message.incarnation)) return { position, messages: [] };
  const known = position.streams[message.stream];
  if (known?.incarnation !== message.incarnation) return startStream(position, message);
  if (message.sequence <= known.sequence || known.held.some((held) => held.sequence === message.sequence)) {
    return { position, messages: [] };
  }
  const held = [...known.held, message].sort((a, b) => a.sequence - b.sequence);
  return release({ position, messages: [] }, message.stream, { ...known, held }, options);
}

/** Gives up on messages that have been missing for too long. Call it now and then while nothing arrives. */
export function skipOverdueGaps(position: ReplyPosition, options: GapOptions = {}): ReplyStep {
  let step: ReplyStep = { position, messages: [] };
  for (const lane of ['infra', 'node', 'allocation'] as const) {
    const stream = position.streams[lane];
    if (stream?.held.length) step = release(step, lane, stream, options);
  }
  return step;
}

function startStream(position: ReplyPosition, message: ReplyMessage): ReplyStep {
  const { stream, sequence, incarnation } = message;
  // Streams overtake each other, so only a change within one of them shows which incarnation is the older.
  const former = position.streams[stream]?.incarnation;
  const isNew = position.incarnation !== incarnation;
  const step = deliver(
    {
      position: {
        ...position,
        incarnation,
        epoch: isNew ? 0 : position.epoch,
        formerIncarnations: [...position.formerIncarnations, ...(former ? [former] : [])].slice(
          -formerIncarnationsKept,
        ),
        streams: { ...position.streams, [stream]: { incarnation, sequence, held: [] } },
      },
      messages: [],
    },
    message,
  );
  if (isNew && position.incarnation !== undefined) return { ...step, resync: 'incarnation' };
  return stream === 'allocation' && sequence > 1 ? { resync: 'gap', ...step } : step;
}

function release(from: ReplyStep, lane: Lane, stream: StreamPosition, options: GapOptions): ReplyStep {
  const { nowMs = Date.now(), heldMax = 100, gapWaitMs = 120_000 } = options;
  const overdue = stream.held.length > heldMax || nowMs - (stream.heldSinceMs ?? nowMs) >= gapWaitMs;
  let step = from;
  let { sequence } = stream;
  const held: ReplyMessage[] = [];
  for (const message of stream.held) {
    if (message.sequence !== sequence + 1) {
      if (!overdue) {
        held.push(message);
        continue;
      }
      step = { resync: 'gap', ...step };
    }
    sequence = message.sequence;
    step = deliver(step, message);
  }
  const waiting = held.length > 0 && { heldSinceMs: (sequence === stream.sequence && stream.heldSinceMs) || nowMs };
  const streams = { ...step.position.streams, [lane]: { incarnation: stream.incarnation, sequence, held, ...waiting } };
  return { ...step, position: { ...step.position, streams } };
}

function deliver(step: ReplyStep, message: ReplyMessage): ReplyStep {
  const { position } = step;
  if (position.formerIncarnations.includes(message.incarnation)) return step;
  const messages = [...step.messages, message];
  // Epochs of different tables cannot be compared.
  if (message.incarnation !== position.incarnation || message.epoch === position.epoch) return { ...step, messages };
  if (message.epoch < position.epoch) return step;
  const wiped = position.epoch > 0 && { resync: 'epoch' as const };
  return { ...step, ...wiped, position: { ...position, epoch: message.epoch }, messages };
}
