import type { RemovalPolicy } from 'aws-cdk-lib';
import * as dynamodb from 'aws-cdk-lib/aws-dynamodb';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as kms from 'aws-cdk-lib/aws-kms';
import type { Construct } from 'constructs';

export interface StateTableProps {
  readonly encryptionKey?: kms.IKey | undefined;
  readonly removalPolicy: RemovalPolicy;
  readonly timeToLiveAttribute?: string;
}

export function createStateTable(scope: Construct, props: StateTableProps): dynamodb.Table {
  return new dynamodb.Table(scope, 'Table', {
    ...props,
    partitionKey: { name: 'pk', type: dynamodb.AttributeType.STRING },
    sortKey: { name: 'sk', type: dynamodb.AttributeType.STRING },
    billingMode: dynamodb.BillingMode.PAY_PER_REQUEST,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
  });
}

/** Grants just these calls, where the table's own grants would add scans and stream reads. */
export function grantTableCalls(
  table: dynamodb.ITable,
  grantee: iam.IGrantable,
  calls: readonly string[],
  only?: { readonly partitionKeys: readonly string[] },
): void {
  iam.Grant.addToPrincipal({
    grantee,
    actions: calls.map((call) => `dynamodb:${call}`),
    resourceArns: [table.tableArn],
    conditions: only && { 'ForAllValues:StringEquals': { 'dynamodb:LeadingKeys': only.partitionKeys } },
  });
  // DynamoDB decrypts the table's own key in the caller's name, for writes as for reads.
  table.encryptionKey?.grantDecrypt(grantee);
}
