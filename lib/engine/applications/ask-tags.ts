import { type AskTags, askTagNames, readAskTags } from '../../protocol/constraints.ts';
import type { StringMap } from '../../protocol/values.ts';
import { Gang } from '../gangs/gang.ts';
import type { Constraint } from '../nodes/constraint.ts';
import type { Partition } from '../partition.ts';
import type { Application } from './application.ts';

export interface Wishes extends AskTags {
  readonly requiredNode?: string | undefined;
}

const NO_WISHES: Wishes = {};
/** Times further out than this would make deadlines inexact. */
const UNIX_SECONDS = /^[+-]?\d{1,12}$/;

/** In milliseconds; undefined unless the text is a whole number of seconds. */
export function unixSeconds(text: string | undefined): number | undefined {
  return text !== undefined && UNIX_SECONDS.test(text) ? Number(text) * 1000 : undefined;
}

/** Throws a TagError for a malformed tag. */
export function wishesOf(tags: StringMap | undefined): Wishes {
  if (tags === undefined) return NO_WISHES;
  return { ...readAskTags(tags), requiredNode: tags['yunikorn.apache.org/requiredNode'] || undefined };
}

export function constraintOf({ nodeIndex }: Partition, wishes: Wishes): Constraint {
  return wishes === NO_WISHES ? nodeIndex.unconstrained : nodeIndex.constraint(wishes);
}

export function gangOf(application: Application, { gang }: Wishes): Gang | undefined {
  return gang && (application.gangs?.get(gang.name) ?? new Gang(application, gang));
}

/** Why an ask cannot join the gang that it names. */
export function gangConflict(application: Application, wishes: Wishes): string | undefined {
  const named = wishes.gang;
  const gang = named && application.gangs?.get(named.name);
  if (!named || !gang) return undefined;
  const { name, size, same } = gang.spec;
  if (named.size !== size) return `${askTagNames.gangSize} is ${named.size}, but gang ${name} has size ${size}`;
  if (named.same !== same)
    return `${askTagNames.gangSame} differs from that of gang ${name}, which is ${same ?? 'not set'}`;
  return gang.waiting.size + gang.running.size < size
    ? undefined
    : `gang ${name} already has all ${size} of its members`;
}
