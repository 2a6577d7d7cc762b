import { setTimeout as sleep } from 'node:timers/promises';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import {
  type AttributeValue,
  BatchWriteItemCommand,
  ConditionalCheckFailedException,
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  QueryCommand,
  UpdateItemCommand,
  type WriteRequest,
} from '@aws-sdk/client-dynamodb';

export type Item = Record<string, AttributeValue>;

export interface Key {
  readonly pk: string;
  readonly sk: string;
}

/** Write attribute names as `#name`. */
export interface Expression {
  readonly update?: string;
  readonly condition?: string;
  readonly values?: Item;
}

export interface Range {
  /** Exclusive, in the direction of reading. */
  readonly after?: string;
  readonly backwards?: boolean;
  readonly limit?: number;
  readonly keysOnly?: boolean;
}

const format = 1;
const deletesPerCall = 25;
const attemptsMax = 30;

export function pack(value: unknown): AttributeValue {
  const text = JSON.stringify({ format, value });
  return { B: brotliCompressSync(text, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } }) };
}

export function unpack<Value>(attribute: AttributeValue | undefined): Value {
  const stored: { format: number; value: Value } = JSON.parse(brotliDecompressSync(attribute?.B ?? '').toString());
  if (stored.format !== format) {
    throw new Error(`the jobs table holds format ${stored.format}, and this version reads ${format}: upgrade Fairlead`);
  }
  return stored.value;
}

export const numberOf = (attribute: AttributeValue | undefined): number => Number(attribute?.N ?? 0);
export const sortKeyOf = (item: Item): string => item.sk?.S ?? '';

/** Repeats a conditional step, which returns undefined when it lost a race, with growing random pauses. */
export async function contend<Result>(what: string, step: () => Promise<Result | undefined>): Promise<Result> {
  for (let attempt = 0; attempt < attemptsMax; attempt += 1) {
    const result = await step();
    if (result !== undefined) return result;
    await sleep(Math.random() * Math.min(500, 2 * 2 ** attempt));
  }
  throw new Error(`gave up writing ${what} after ${attemptsMax} attempts`);
}

/** The controller's table. Reads are strongly consistent, and every write touches one item. */
export class Table {
  readonly #client: DynamoDBClient;
  readonly #name: string;

  constructor(client: DynamoDBClient, name: string) {
    this.#client = client;
    this.#name = name;
  }

  async get(key: Key): Promise<Item | undefined> {
    const command = new GetItemCommand({ TableName: this.#name, Key: keyItem(key), ConsistentRead: true });
    return (await this.#client.send(command)).Item;
  }

  /** False if the condition did not hold, which can also mean that the SDK's own first try succeeded. */
  update(key: Key, expression: Expression): Promise<boolean> {
    const input = { ...this.#input(key, expression), UpdateExpression: expression.update };
    return held(this.#client.send(new UpdateItemCommand(input)));
  }

  delete(key: Key, expression: Expression = {}): Promise<boolean> {
    return held(this.#client.send(new DeleteItemCommand(this.#input(key, expression))));
  }

  /** Up to 1 MB of a partition. `next` is set if there may be more. */
  async page(pk: string, { after, backwards, limit, keysOnly }: Range = {}): Promise<{ items: Item[]; next?: string }> {
    const { Items = [], LastEvaluatedKey } = await this.#client.send(
      new QueryCommand({
        TableName: this.#name,
        KeyConditionExpression: after ? `pk = :pk AND sk ${backwards ? '<' : '>'} :after` : 'pk = :pk',
        ExpressionAttributeValues: { ':pk': { S: pk }, ...(after && { ':after': { S: after } }) },
        ProjectionExpression: keysOnly ? 'pk, sk' : undefined,
        ScanIndexForward: !backwards,
        Limit: limit,
        ConsistentRead: true,
      }),
    );
    return { items: Items, next: LastEvaluatedKey?.sk?.S };
  }

  async *all(pk: string, range: Range = {}): AsyncGenerator<Item> {
    let { after } = range;
    do {
      const page = await this.page(pk, { ...range, after });
      yield* page.items;
      after = page.next;
    } while (after !== undefined);
  }

  async deletePartition(pk: string): Promise<void> {
    for (;;) {
      const { items, next } = await this.page(pk, { keysOnly: true, limit: deletesPerCall });
      let requests: WriteRequest[] = items.map((Key) => ({ DeleteRequest: { Key } }));
      if (requests.length === 0) return;
      await contend(pk, async () => {
        const answer = await this.#client.send(new BatchWriteItemCommand({ RequestItems: { [this.#name]: requests } }));
        requests = answer.UnprocessedItems?.[this.#name] ?? [];
        return requests.length === 0 || undefined;
      });
      if (next === undefined) return;
    }
  }

  #input(key: Key, { update = '', condition, values }: Expression) {
    const names = `${update} ${condition ?? ''}`.match(/#\w+/g);
    return {
      TableName: this.#name,
      Key: keyItem(key),
      ConditionExpression: condition,
      ExpressionAttributeNames: names ? Object.fromEntries(names.map((name) => [name, name.slice(1)])) : undefined,
      ExpressionAttributeValues: values,
    };
  }
}

const keyItem = ({ pk, sk }: Key): Item => ({ pk: { S: pk }, sk: { S: sk } });

async function held(write: Promise<unknown>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if (error instanceof ConditionalCheckFailedException) return false;
    throw error;
  }
}
