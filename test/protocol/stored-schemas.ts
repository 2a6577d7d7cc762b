import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { packagePath } from '../../lib/package-root.ts';

export const stored = (name) => readFileSync(packagePath('schemas', name), 'utf8');

const ajv = new Ajv2020({ allowUnionTypes: true });

/** Each gives `valid`, or the reasons why a message is not. */
export const [request, reply, event] = ['request', 'reply', 'event'].map((name) => {
  const validate = ajv.compile(JSON.parse(stored(`${name}.schema.json`)));
  return (message) => (validate(message) ? 'valid' : ajv.errorsText(validate.errors));
});
