"""Prints each placement of the cluster `lab`, and answers it: python binder.py HOST:PORT [PREFIX]"""

import asyncio
import json
import sys

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

READING = {"isolation_level": "read_committed", "auto_offset_reset": "earliest", "enable_auto_commit": False}


async def main(broker, prefix="moorline."):
    consumer = AIOKafkaConsumer(prefix + "decisions", bootstrap_servers=broker, group_id=prefix + "lab", **READING)
    async with consumer, AIOKafkaProducer(bootstrap_servers=broker, enable_idempotence=True) as producer:
        async for message in consumer:
            record = json.loads(message.value)
            if record["cluster"] == "lab" and record.get("status") == "Scheduled":
                print(message.key.decode(), "->", record["node"], flush=True)  # start the pod here
                result = {"kind": "BindResult", "decision": record["id"], "pod": record["pod"], "bound": True}
                answer = json.dumps({"apiVersion": "moorline.dev/v1", **result}).encode()
                await producer.send_and_wait(prefix + "bind-results", answer, message.key, headers=[*message.headers])
            await consumer.commit()


asyncio.run(main(*sys.argv[1:]))
