import { counted } from '../../counted.ts';
import type { Reply } from '../../protocol/replies.ts';

const linesMax = 20;

function each<Item>(items: readonly Item[] | undefined, describe: (item: Item) => string): string[] {
  return (items ?? []).map(describe);
}

function sentences({ type, body }: Reply): string[] {
  switch (type) {
    case 'RegisterResourceManagerResponse':
    case 'UpdateConfigurationResponse':
      return [
        body.accepted ? 'accepted' : `refused: ${body.reason}`,
        ...each(body.warnings, (text) => `warning: ${text}`),
      ];
    case 'NodeResponse':
      return [
        ...each(body.rejected, (node) => `rejected ${node.nodeID}: ${node.reason}`),
        ...each(body.accepted, (node) => `accepted ${node.nodeID}`),
      ];
    case 'ApplicationResponse':
      return [
        ...each(body.rejected, (app) => `rejected ${app.applicationID}: ${app.reason}`),
        ...each(body.accepted, (app) => `accepted ${app.applicationID}`),
        ...each(body.updated, (app) => `${app.applicationID} is ${app.state}`),
      ];
    case 'AllocationResponse':
      return [
        ...each(body.rejectedAllocations, (ask) => `rejected ${ask.allocationKey}: ${ask.reason}`),
        ...each(body.new, (ask) => `placed ${ask.allocationKey} on ${ask.nodeID}`),
        ...each(body.released, (ask) => `released ${ask.allocationKey} (${ask.terminationType})`),
      ];
    case 'UpdateContainerSchedulingStateRequest':
      return [`${body.allocationKey} is outstanding: ${body.reason}`];
    case 'ResyncResponse': {
      const lists = {
        node: body.nodes,
        application: body.applications,
        allocation: body.allocations,
        'pending ask': body.pending,
      };
      return [
        Object.entries(lists)
          .map(([noun, items]) => counted(items?.length ?? 0, noun))
          .join(', '),
      ];
    }
    case 'ErrorResponse':
      return [body.reason];
  }
}

/** A few lines for people, rejections first. */
export function describeReplies(replies: readonly Reply[]): string[] {
  const lines = replies.flatMap((reply) => sentences(reply).map((sentence) => `${reply.type}: ${sentence}`));
  if (lines.length === 0) return ['applied'];
  if (lines.length <= linesMax) return lines;
  return [...lines.slice(0, linesMax), `and ${lines.length - linesMax} more; --json shows all`];
}
