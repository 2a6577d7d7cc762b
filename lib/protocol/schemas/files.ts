import * as z from 'zod';
import type { JsonSchema } from '../fields.ts';
import { requestSchema } from '../read-request.ts';
import { busEventSchema } from './events.ts';
import { replyMessageSchema } from './replies.ts';

/** Objects stay open, so that a consumer who validates goes on working when a field is added. */
function describeOutput(schema: z.ZodType): JsonSchema {
  return z.toJSONSchema(schema, { io: 'input' });
}

function file(title: string, description: string, schema: JsonSchema): string {
  const dialect = 'https://json-schema.org/draft/2020-12/schema';
  return `${JSON.stringify({ $schema: dialect, title, description, ...schema }, undefined, 2)}\n`;
}

/** The contents of schemas/, by file name. */
export function schemaFiles(): Readonly<Record<string, string>> {
  return {
    'request.schema.json': file('Fairlead request', 'The body of an SQS message on a lane.', requestSchema()),
    'reply.schema.json': file(
      'Fairlead reply',
      "The body of an SQS message on a resource manager's reply queue.",
      describeOutput(replyMessageSchema),
    ),
    'event.schema.json': file(
      'Fairlead event',
      'An event as an EventBridge rule delivers it.',
      describeOutput(busEventSchema),
    ),
  };
}
