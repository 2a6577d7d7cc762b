# Points the examples at a running `fairlead dev`:  . examples/local-env.sh
# For a deployed scheduler, set the RM_ID and the queue URLs yourself, and use the role that may send for that cluster.
export AWS_ENDPOINT_URL="${FAIRLEAD_URL:-http://127.0.0.1:9080}"
export AWS_REGION=us-east-1 AWS_DEFAULT_REGION=us-east-1 AWS_ACCESS_KEY_ID=local AWS_SECRET_ACCESS_KEY=local
unset AWS_PROFILE AWS_SESSION_TOKEN

export RM_ID="${RM_ID:-example}"
export INFRA_QUEUE_URL="$AWS_ENDPOINT_URL/000000000000/fairlead-infra.fifo"
export NODE_QUEUE_URL="$AWS_ENDPOINT_URL/000000000000/fairlead-node.fifo"
export ALLOCATION_QUEUE_URL="$AWS_ENDPOINT_URL/000000000000/fairlead-allocation.fifo"
export REPLY_QUEUE_URL="$AWS_ENDPOINT_URL/000000000000/fairlead-replies-$RM_ID.fifo"
export EVENTS_QUEUE_URL="$AWS_ENDPOINT_URL/000000000000/fairlead-events"
