import {
  type AttributeValue,
  BatchGetItemCommand,
  BatchWriteItemCommand,
  ConditionalCheckFailedException,
  type DynamoDBClient,
  PutItemCommand,
  QueryCommand,
  UpdateItemCommand,
} from '@aws-sdk/client-dynamodb';
import type { Attributes, Condition, Item, Key, Table, Value } from '../ports.ts';

type Marshalled = Record<string, AttributeValue>;

function marshalValue(value: Value): AttributeValue {
  if (typeof value === 'string') return { S: value };
  return typeof value === 'number' ? { N: String(value) } : { B: value };
}

function marshal(item: Item): Marshalled {
  return Object.fromEntries(
    Object.entries(item).flatMap(([name, value]) => (value === undefined ? [] : [[name, marshalValue(value)]])),
  );
}

function marshalKey({ pk, sk }: Key): Marshalled {
  return { pk: { S: pk }, sk: { S: sk } };
}

function unmarshal(item: Marshalled = {}): Item {
  const values = Object.entries(item).map(([name, { S, N, B }]) => [name, N === undefined ? (S ?? B) : Number(N)]);
  return Object.fromEntries(values);
}

/** DynamoDB refuses reserved words, unused placeholders and empty maps, so all names and values go through here. */
function updateExpressions(set: Attributes, when: readonly Condition[]) {
  const values: Marshalled = {};
  const names: Record<string, string> = {};
  const name = (attribute: string): string => {
    names[`#${attribute}`] = attribute;
    return `#${attribute}`;
  };
  const value = (given: Value): string => {
    const placeholder = `:${Object.keys(values).length}`;
    values[placeholder] = marshalValue(given);
    return placeholder;
  };

  const assignments: string[] = [];
  const removals: string[] = [];
  for (const [attribute, given] of Object.entries(set)) {
    if (given === undefined) removals.push(name(attribute));
    else assignments.push(`${name(attribute)} = ${value(given)}`);
  }
  const conditions = when.map((condition) => {
    const subject = name(condition.name);
    const absent = `attribute_not_exists(${subject})`;
    if (!('below' in condition))
      return condition.equals === undefined ? absent : `${subject} = ${value(condition.equals)}`;
    return `(${absent} OR ${subject} < ${value(condition.below)})`;
  });
  const clause = (verb: string, parts: string[]): string[] => (parts.length > 0 ? [`${verb} ${parts.join(', ')}`] : []);
  return {
    UpdateExpression: [...clause('SET', assignments), ...clause('REMOVE', removals)].join(' '),
    ConditionExpression: conditions.length > 0 ? conditions.join(' AND ') : undefined,
    ExpressionAttributeNames: names,
    ExpressionAttributeValues: Object.keys(values).length > 0 ? values : undefined,
  };
}

export function dynamoTable(client: DynamoDBClient, TableName: string): Table {
  return {
    async get(keys) {
      const RequestItems = { [TableName]: { Keys: keys.map(marshalKey), ConsistentRead: true } };
      const { Responses, UnprocessedKeys } = await client.send(new BatchGetItemCommand({ RequestItems }));
      return {
        items: (Responses?.[TableName] ?? []).map(unmarshal),
        unprocessed: (UnprocessedKeys?.[TableName]?.Keys ?? []).map(unmarshal),
      };
    },

    async query({ pk, from, to, keysOnly }, after) {
      const { Items = [], LastEvaluatedKey } = await client.send(
        new QueryCommand({
          TableName,
          ConsistentRead: true,
          KeyConditionExpression: 'pk = :pk AND sk BETWEEN :from AND :to',
          ExpressionAttributeValues: { ':pk': { S: pk }, ':from': { S: from }, ':to': { S: to } },
          ProjectionExpression: keysOnly ? 'pk, sk' : undefined,
          ExclusiveStartKey: after === undefined ? undefined : marshalKey({ pk, sk: after }),
        }),
      );
      return { items: Items.map(unmarshal), next: LastEvaluatedKey?.sk?.S };
    },

    async put(item) {
      await client.send(new PutItemCommand({ TableName, Item: marshal(item) }));
    },

    async update(key, set, when) {
      const input = { TableName, Key: marshalKey(key), ...updateExpressions(set, when) };
      try {
        return unmarshal((await client.send(new UpdateItemCommand({ ...input, ReturnValues: 'ALL_NEW' }))).Attributes);
      } catch (error) {
        if (error instanceof ConditionalCheckFailedException) return undefined;
        throw error;
      }
    },

    async delete(keys) {
      const RequestItems = { [TableName]: keys.map((key) => ({ DeleteRequest: { Key: marshalKey(key) } })) };
      const { UnprocessedItems } = await client.send(new BatchWriteItemCommand({ RequestItems }));
      return { unprocessed: (UnprocessedItems?.[TableName] ?? []).map((left) => unmarshal(left.DeleteRequest?.Key)) };
    },
  };
}
