export const host = '127.0.0.1';
export const region = 'us-east-1';
export const account = '000000000000';

export const queueNames = {
  infra: 'fairlead-infra.fifo',
  node: 'fairlead-node.fifo',
  allocation: 'fairlead-allocation.fifo',
  wake: 'fairlead-wake',
  events: 'fairlead-events',
  deadLetters: 'fairlead-dead-letters.fifo',
} as const;

export function replyQueueName(rmID: string): string {
  return `fairlead-replies-${rmID}.fifo`;
}

export function isReplyQueueName(name: string): boolean {
  return /^fairlead-replies-[\w-]{1,48}\.fifo$/.test(name);
}

export function queueArn(name: string): string {
  return `arn:aws:sqs:${region}:${account}:${name}`;
}

export function queueUrl(origin: string, name: string): string {
  return `${origin}/${account}/${name}`;
}
