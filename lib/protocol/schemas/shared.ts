// What the scheduler sends is described with zod, which no handler or command loads for it: only the generator and tests do.
import * as z from 'zod';
import { limits } from '../limits.ts';
import { terminationTypes } from '../read-items.ts';

export const text = z.string().optional();
export const flag = z.boolean().optional();
export const counter = z.int().min(0);
export const stringMap = z.record(z.string(), z.string());
export const terminationType = z.enum(terminationTypes);
export const unixNanoseconds = z.string().regex(/^\d+$/).describe('Unix nanoseconds.');
export const incarnation = z.string().describe('Changes only with a new or restored table.');
export const rmID = z.string().min(1).max(limits.rmIDLength);

export const wireResource = z
  .object({
    resources: z
      .record(
        z.string(),
        z.object({
          value: z
            .string()
            .regex(/^-?\d+$/)
            .optional(),
        }),
      )
      .optional(),
  })
  .meta({ id: 'Resource', description: 'In raw units: vcore counts thousandths of a core. Zero is {}.' });
