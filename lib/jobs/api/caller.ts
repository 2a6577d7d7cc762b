import type { User } from '../controller/admission.ts';
import { JobApiError } from '../errors.ts';

/** What Lambda tells a function URL about the signer of a request. */
export interface IamIdentity {
  readonly userArn: string;
  readonly userId: string;
}

export interface Trust {
  readonly account: string;
  readonly agentRoleIds: readonly string[];
}

export type Caller = ({ readonly kind: 'user' } & User) | { readonly kind: 'agent'; readonly name: string };

const arnPattern = /^arn:[\w-]+:(?:iam|sts)::(\d+):(root|user|assumed-role|federated-user)(?:\/(.+))?$/;
/** IAM keeps this prefix for Identity Center, which sets the session name to the person's. */
const singleSignOnRole = /^AWSReservedSSO_(.+)_[0-9a-f]+$/;

/** Into the scheduler's alphabet for names, without making two names one: `#` and `:` cannot occur in the source. */
function spell(name: string): string {
  const inHex = (character: string): string => `#${Buffer.from(character).toString('hex')}`;
  return name.replace(/[^\w.@-]/gu, inHex).replace(/^(?=[^A-Za-z_])/, '_:');
}

export function identify(identity: IamIdentity | undefined, { account, agentRoleIds }: Trust): Caller {
  if (!identity) throw new JobApiError(401, 'the request is not signed');
  const [roleId = '', session] = identity.userId.split(':');
  if (session && agentRoleIds.includes(roleId)) return { kind: 'agent', name: session };

  const [, home, kind, path = ''] = arnPattern.exec(identity.userArn) ?? [];
  const parts = path.split('/');
  const [first = '', last = ''] = [parts[0], parts.at(-1)];
  const user = (name: string, group: string): Caller => {
    const suffix = home === account ? '' : `:${home}`;
    return {
      kind: 'user',
      name: name + suffix,
      groups: [group.replace(/[^\w:.-]/g, '-').replace(/^(?=[^A-Za-z_])/, '_') + suffix],
    };
  };
  if (kind === 'user') return user(spell(last), last);
  if (kind !== 'assumed-role') throw new JobApiError(403, `${identity.userArn} is neither an IAM user nor a role`);
  const [, permissionSet] = singleSignOnRole.exec(first) ?? [];
  // Any other session name is the caller's own choice, and often new with each command, so it names nobody.
  if (permissionSet === undefined) return user(`role/${spell(first)}`, `role:${first}`);
  return user(`sso/${spell(last)}`, `sso:${permissionSet}`);
}
