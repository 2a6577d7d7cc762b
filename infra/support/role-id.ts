import { Stack, Token } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { PropsError } from './checks.ts';

export interface RoleOptions {
  /**
   * The role's unique id (`AROA…`), which is how AWS names a caller to Fairlead.
   * `aws iam get-role --role-name NAME --query Role.RoleId` prints it.
   * @default read from the role, which must then be defined in the same stack
   */
  readonly roleId?: string;
}

export function roleIdOf(scope: Construct, role: iam.IRole, { roleId }: RoleOptions): string {
  if (roleId !== undefined) {
    if (Token.isUnresolved(roleId) || /^AROA[A-Z0-9]{12,}$/.test(roleId)) return roleId;
    throw new PropsError(scope, `roleId is "${roleId}", but must be a role's unique id, which begins with AROA`);
  }
  if (!iam.Role.isRole(role)) {
    throw new PropsError(
      scope,
      `the role ${role.node.path} is imported, so its unique id is unknown; ` +
        'pass { roleId }, which `aws iam get-role --role-name NAME --query Role.RoleId` prints',
    );
  }
  if (Stack.of(role) !== Stack.of(scope)) {
    throw new PropsError(
      scope,
      `the role ${role.node.path} is in another stack, and the two stacks would depend on each other; ` +
        "create this construct in the role's stack, or import the role here with Role.fromRoleArn and pass { roleId }",
    );
  }
  return role.roleId;
}
