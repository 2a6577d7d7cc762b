import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type * as sns from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';

export interface AlarmProps extends cloudwatch.AlarmProps {
  readonly alarmDescription: string;
  readonly topic: sns.ITopic | undefined;
}

/** Silence counts as health unless the props say otherwise, since an idle queue or function reports nothing. */
export function createAlarm(scope: Construct, id: string, { topic, ...props }: AlarmProps): cloudwatch.Alarm {
  const alarm = new cloudwatch.Alarm(scope, id, {
    treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
    ...props,
  });
  if (topic) alarm.addAlarmAction(new SnsAction(topic));
  return alarm;
}
