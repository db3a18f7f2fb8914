"""Sends a node and a pod: python producer.py HOST:PORT [PREFIX]"""

import asyncio
import json
import sys

from aiokafka import AIOKafkaProducer

ROOM = {"cpu": "8", "memory": "32Gi", "pods": "110"}
NODE = {"kind": "Node", "metadata": {"name": "n1"}, "status": {"allocatable": ROOM}}
SPEC = {"schedulerName": "moorline", "containers": [{"name": "app", "resources": {"requests": {"cpu": "2"}}}]}
POD = {"kind": "Pod", "metadata": {"namespace": "shop", "name": "web", "uid": "1"}, "spec": SPEC}


async def send(producer, topic, key, event):
    await producer.send_and_wait(topic, json.dumps(event).encode(), key, headers=[("cluster", b"lab")])


async def main(broker, prefix="moorline."):
    async with AIOKafkaProducer(bootstrap_servers=broker, enable_idempotence=True) as producer:
        await send(producer, prefix + "nodes", b"n1", NODE)
        await send(producer, prefix + "pods", b"shop/web", POD)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
