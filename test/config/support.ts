import { describeProblems, readConfiguration } from '../../lib/config/read-configuration.ts';

/** A file whose root, open to all, has these queues, each on its own line from line 6. */
export function withQueues(...queues: string[]) {
  const head = 'partitions:\n  - queues:\n      - name: root\n        submitacl: "*"\n        queues:\n';
  return head + queues.map((queue) => `          - ${queue}\n`).join('');
}

/** A file whose partition has this setting on line 2. */
export function withSetting(setting: string) {
  const queues = '[{name: Leaf}, {name: Branch, parent: true}, {name: team, queues: [{name: a}]}]';
  return `partitions:\n  - ${setting}\n    queues: [{name: root, submitacl: "*", queues: ${queues}}]\n`;
}

export function accepted(text: string) {
  const result = readConfiguration(text);
  if (!result.ok) throw new Error(describeProblems(result.errors));
  const { configuration, warnings } = result;
  return { ...configuration, partition: configuration.partitions[0], warnings: describeProblems(warnings) };
}

export function queueOf(queue: string) {
  return accepted(withQueues(queue)).partition.root.children[0];
}

/** One line an error; empty if the text is accepted. */
export function errorsOf(text: string) {
  const result = readConfiguration(text);
  return result.ok ? '' : describeProblems(result.errors);
}

export function repeated(count: number, item: (index: number) => string, separator = ', ') {
  return Array.from({ length: count }, (_, index) => item(index)).join(separator);
}
