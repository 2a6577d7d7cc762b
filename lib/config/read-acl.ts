import { quote } from '../protocol/describe.ts';
import type { Acl } from './model.ts';
import { isGroupName, isUserName } from './names.ts';
import type { Section } from './section.ts';

/** Users with commas between, then optionally one space and groups likewise. */
export function readAcl<Key extends string>(queue: Section<Key>, key: Key): Acl | undefined {
  // A YAML block ends in a line break that nobody means as part of a name.
  const text = queue.text(key).replace(/\n$/, '');
  if (text === '') return undefined;
  const line = queue.lineOf(key);
  const [users = '', groups = '', ...surplus] = text.split(' ', 3);
  if (surplus.length > 0 || text.trim().split(/\s+/, 3).length > 2) {
    queue.error(line, `${key} ${quote(text)} has more than one space; write "user,user group,group"`);
    return undefined;
  }
  if (users === '*' || groups === '*' || text.trim() === '*') return { everyone: true, users: [], groups: [] };
  if (users.endsWith(',') && groups !== '') {
    queue.warn(line, `in ${key}, what follows the space (${quote(groups)}) is groups; remove the space if it is users`);
  }

  function validNames(list: string, kind: string, isValid: (name: string) => boolean): string[] {
    return [...new Set(list.split(','))].filter((name) => {
      if (isValid(name)) return true;
      if (name !== '') queue.warn(line, `${quote(name)} in ${key} is not a ${kind} name and grants nothing; remove it`);
      return false;
    });
  }
  return {
    everyone: false,
    users: validNames(users, 'user', isUserName),
    groups: validNames(groups, 'group', isGroupName),
  };
}
