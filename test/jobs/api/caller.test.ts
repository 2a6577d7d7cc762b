import { expect, it } from 'vitest';
import { isGroupName, isUserName } from '../../../lib/config/names.ts';
import { identify } from '../../../lib/jobs/api/caller.ts';

const trust = { account: '111', agentRoleIds: ['AROAFLEET'] };
const callerOf = (arn: string, userId = 'AROAOTHER:x') => identify({ userArn: `arn:aws:${arn}`, userId }, trust);

it.each([
  ['iam::111:user/staff/ann', 'ann', 'ann'],
  ['iam::222:user/ann', 'ann:222', 'ann:222'],
  ['iam::111:user/1st+ann', '_:1st#2bann', '_1st-ann'],
  ['sts::111:assumed-role/Batch/ann', 'role/Batch', 'role:Batch'],
  ['sts::111:assumed-role/AWSReservedSSO_Research_0a1b/ann@example.com', 'sso/ann@example.com', 'sso:Research'],
])('knows %s as %s', (arn, name, group) => {
  expect(callerOf(arn)).toEqual({ kind: 'user', name, groups: [group] });
  expect([isUserName(name), isGroupName(group)]).toEqual([true, true]);
});

it("names an agent by its role's session", () => {
  expect(callerOf('sts::111:assumed-role/Fleet/i-0abc', 'AROAFLEET:i-0abc')).toEqual({ kind: 'agent', name: 'i-0abc' });
});

it('refuses a caller without an identity that it can keep apart', () => {
  expect(() => identify(undefined, trust)).toThrow('not signed');
  expect(() => callerOf('sts::111:federated-user/ann')).toThrow('neither an IAM user nor a role');
});
