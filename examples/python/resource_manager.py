"""A resource manager in Python: one machine works through three tasks. It needs only boto3.

It registers afresh, which wipes its cluster. One that must survive a restart registers with
"ifAbsent" and sends a ResyncRequest instead.
"""

import json
import os
import uuid

import boto3

RM_ID = os.environ["RM_ID"]
CONFIG = """
partitions:
  - name: default
    queues:
      - name: root
        submitacl: "*"
        queues:
          - name: science
"""

sqs = boto3.client("sqs")


def send(lane, kind, body, epoch=None):
    """Posts one request and returns its id. boto3's retries repeat the id, so they are harmless."""
    request_id = str(uuid.uuid4())
    sqs.send_message(
        QueueUrl=os.environ[f"{lane}_QUEUE_URL"],
        MessageGroupId=RM_ID,
        MessageDeduplicationId=request_id,
        MessageBody=json.dumps({"type": kind, "id": request_id, "epoch": epoch, "body": {"rmID": RM_ID, **body}}),
    )
    return request_id


def receive():
    """Yields each reply message once, in the order of its stream."""
    url = os.environ["REPLY_QUEUE_URL"]
    due, early = {}, {}
    while True:
        batch = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=20, VisibilityTimeout=10)
        ready = []
        for received in batch.get("Messages", []):
            sqs.delete_message(QueueUrl=url, ReceiptHandle=received["ReceiptHandle"])
            message = json.loads(received["Body"])
            stream = (message["incarnation"], message["stream"])
            if message["sequence"] >= due.setdefault(stream, message["sequence"]):
                early[stream, message["sequence"]] = message
            while (stream, due[stream]) in early:
                ready.append(early.pop((stream, due[stream])))
                due[stream] += 1
        yield from ready


def register(messages):
    """Returns the new epoch."""
    request_id = send("INFRA", "RegisterResourceManagerRequest", {"config": CONFIG})
    message = next(message for message in messages if request_id in message["applied"])
    verdict = next(reply["body"] for reply in message["replies"] if reply.get("inReplyTo") == request_id)
    if not verdict.get("accepted"):
        raise SystemExit(verdict["reason"])
    return message["epoch"]


def main():
    messages = receive()
    epoch = register(messages)
    node = {"nodeID": "lab-1", "action": "CREATE", "schedulableResource": {"vcore": 4, "memory": "16Gi"}}
    send("NODE", "NodeRequest", {"nodes": [node]}, epoch)
    application = {"applicationID": "fold", "queueName": "root.science", "ugi": {"user": "lab"}}
    send("ALLOCATION", "ApplicationRequest", {"new": [application]}, epoch)
    unfinished = {"fold-1", "fold-2", "fold-3"}
    size = {"vcore": 2, "memory": "4Gi"}
    asks = [{"allocationKey": key, "applicationID": "fold", "resourcePerAlloc": size} for key in sorted(unfinished)]
    send("ALLOCATION", "AllocationRequest", {"allocations": asks}, epoch)

    for reply in (reply for message in messages if message["epoch"] >= epoch for reply in message["replies"]):
        body = reply["body"]
        if reply["type"] == "ErrorResponse" or "rejected" in body or "rejectedAllocations" in body:
            raise SystemExit(f"refused: {body}")
        for placed in body.get("new", []):
            key = placed["allocationKey"]
            print(f"{key} ran on {placed['nodeID']}")
            release = {"applicationID": "fold", "allocationKey": key, "terminationType": "STOPPED_BY_RM"}
            send("ALLOCATION", "AllocationRequest", {"releases": {"allocationsToRelease": [release]}}, epoch)
            unfinished.discard(key)
        if not unfinished:
            print("all done")
            return


if __name__ == "__main__":
    main()
