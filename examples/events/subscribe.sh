#!/bin/sh
# Usage: subscribe.sh BUS_NAME. Sends the events that rule.json matches to a new SQS queue, and prints that queue's URL.
set -eu
name=fairlead-example-events

queue_url=$(aws sqs create-queue --queue-name "$name" --query QueueUrl --output text)
queue_arn=$(aws sqs get-queue-attributes --queue-url "$queue_url" --attribute-names QueueArn \
  --query Attributes.QueueArn --output text)
rule_arn=$(aws events put-rule --event-bus-name "$1" --name "$name" --event-pattern "file://$(dirname "$0")/rule.json" \
  --query RuleArn --output text)

# Without this policy the rule matches and its events are silently dropped.
policy=$(printf '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": {"Service": "events.amazonaws.com"}, "Action": "sqs:SendMessage", "Resource": "%s", "Condition": {"ArnEquals": {"aws:SourceArn": "%s"}}}]}' "$queue_arn" "$rule_arn")
aws sqs set-queue-attributes --queue-url "$queue_url" --attributes "Policy='$policy'"
aws events put-targets --event-bus-name "$1" --rule "$name" --targets "Id=queue,Arn=$queue_arn" >/dev/null
echo "$queue_url"
