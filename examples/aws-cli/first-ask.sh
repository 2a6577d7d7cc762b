#!/bin/sh
# Registers afresh (which wipes the cluster), adds a node, asks for a core and prints the replies up to the placement.
set -eu
run="$(date +%s)-$$"

# post QUEUE_URL NAME TYPE FIELDS
post() {
  aws sqs send-message --queue-url "$1" --message-group-id "$RM_ID" --message-deduplication-id "$2-$run" \
    --message-body "{\"type\": \"$3\", \"id\": \"$2-$run\", \"body\": {\"rmID\": \"$RM_ID\", $4}}" >/dev/null
}

# Prints and deletes replies until one matches the pattern.
await() {
  while :; do
    message=$(aws sqs receive-message --queue-url "$REPLY_QUEUE_URL" --wait-time-seconds 20 \
      --query 'Messages[0].[ReceiptHandle, Body]' --output text)
    [ "$message" = None ] && continue
    aws sqs delete-message --queue-url "$REPLY_QUEUE_URL" --receipt-handle "$(printf '%s' "$message" | cut -f 1)"
    printf '%s\n' "$message" | cut -f 2
    case "$message" in
      *'"ErrorResponse"'* | *'"accepted":false'* | *'"rejected'*) exit 1 ;;
      *$1*) return ;;
    esac
  done
}

config='partitions: [{name: default, queues: [{name: root, submitacl: \"*\", queues: [{name: shell}]}]}]'
post "$INFRA_QUEUE_URL" register RegisterResourceManagerRequest "\"config\": \"$config\""
await "register-$run"

post "$NODE_QUEUE_URL" node NodeRequest \
  '"nodes": [{"nodeID": "box-1", "action": "CREATE", "schedulableResource": {"vcore": 2}}]'
post "$ALLOCATION_QUEUE_URL" application ApplicationRequest \
  '"new": [{"applicationID": "hello", "queueName": "root.shell", "ugi": {"user": "me"}}]'
post "$ALLOCATION_QUEUE_URL" ask AllocationRequest \
  '"allocations": [{"allocationKey": "hello-'"$run"'", "applicationID": "hello", "resourcePerAlloc": {"vcore": 1}}]'
await "\"new\":*hello-$run"
