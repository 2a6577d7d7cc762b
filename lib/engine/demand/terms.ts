import { askTagNames, readAskTags, TagError } from '../../protocol/constraints.ts';
import type { DemandShape } from '../../protocol/events.ts';
import type { Gang } from '../gangs/gang.ts';
import type { Node } from '../nodes/node.ts';
import type { Shape } from '../resources/shape.ts';

/** What a gang asks of a member's node, beyond the member's own shape. */
export interface Terms {
  readonly gang: DemandShape['gang'];
  readonly selector: string | undefined;
  readonly agrees: (node: Node) => boolean;
}

const anyNode = (): boolean => true;

export function termsOf({ constraint }: Shape, gang: Gang | undefined): Terms {
  const selector = constraint.selector?.text;
  const agrees = gang?.agreement() ?? anyNode;
  if (gang?.roster) return { gang: { size: gang.spec.size, same: gang.spec.same }, selector, agrees };
  const same = gang?.spec.same;
  if (same === undefined) return { gang: undefined, selector, agrees };
  // Only a machine beside the running members helps a replacement, so its selector says where they are.
  const value = gang?.agreedValue;
  const term = value === undefined ? same : `${same}=${value}`;
  try {
    const narrowed = readAskTags({ [askTagNames.selector]: selector ? `${selector},${term}` : term }).selector;
    return { gang: undefined, selector: term.includes(',') ? selector : narrowed?.text, agrees };
  } catch (error) {
    // An attribute can hold text that no selector can spell.
    if (error instanceof TagError) return { gang: undefined, selector, agrees };
    throw error;
  }
}

/** Equal for asks of one shape on equal terms. */
export function tallyKey(shape: Shape, gang: Gang | undefined): Shape | string {
  if (!gang || (!gang.roster && gang.spec.same === undefined)) return shape;
  return JSON.stringify([shape.key, gang.spec.same, gang.roster ? gang.spec.size : gang.agreedValue]);
}
