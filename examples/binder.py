"""Binds and evicts the pod of producer.py, until Ctrl-C: python binder.py HOST:PORT [PREFIX]"""

import asyncio
import json
import sys
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from producer import POD, SPEC, send

READING = {"isolation_level": "read_committed", "auto_offset_reset": "earliest", "enable_auto_commit": False}


def carry_out(record):
    """Yields what to send, each with its topic. On a real cluster, the producer's watch sends the pod's new state."""
    exists = record["pod"] == POD["metadata"]  # the uid too
    answer = {"apiVersion": "moorline.dev/v1", "pod": record["pod"], "message": "" if exists else "no such pod"}
    if record["kind"] == "Eviction":
        yield "bind-results", {**answer, "kind": "EvictionResult", "eviction": record["id"], "evicted": exists}
        if exists:
            yield "pods", {"type": "DELETED", "object": POD}
    elif record["status"] == "Scheduled":
        yield "bind-results", {**answer, "kind": "BindResult", "decision": record["id"], "bound": exists}
        if exists:
            yield "pods", {**POD, "spec": {**SPEC, "nodeName": record["node"]}}  # only this ends the hold
            print("shop/web ->", record["node"], flush=True)


async def main(broker, prefix="moorline."):
    consumer = AIOKafkaConsumer(prefix + "decisions", bootstrap_servers=broker, group_id=prefix + "lab", **READING)
    async with consumer, AIOKafkaProducer(bootstrap_servers=broker, enable_idempotence=True) as producer:
        async for message in consumer:
            record = json.loads(message.value)
            if record["cluster"] == "lab" and record["schedulerName"] == "moorline":
                for topic, event in carry_out(record):
                    await send(producer, prefix + topic, message.key, event)
            await consumer.commit()


with suppress(KeyboardInterrupt):
    asyncio.run(main(*sys.argv[1:]))
