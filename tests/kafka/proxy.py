"""Stands on loopback before test brokers, and behaves as hosted services are documented to."""

import asyncio
import io
import struct
import threading
from contextlib import contextmanager, suppress
from functools import partial

from aiokafka.errors import PolicyViolationError
from aiokafka.protocol import admin, metadata, produce

from streams.demo.processes import LOOPBACK

PRODUCE, METADATA, FIND_COORDINATOR, CREATE_TOPICS, DESCRIBE_CONFIGS = 0, 3, 10, 19, 32

_REQUESTS = {
    PRODUCE: (produce, "ProduceRequest"),
    METADATA: (metadata, "MetadataRequest"),
    CREATE_TOPICS: (admin, "CreateTopicsRequest"),
    DESCRIBE_CONFIGS: (admin, "DescribeConfigsRequest"),
}


class Proxy:
    def __init__(self):
        self.address = ""
        self.forbidden_settings = set()  # a new topic that has one is refused
        self.refusal_code = PolicyViolationError.errno
        self.hidden_settings = set()  # left out of a topic's description
        self.hides_append_times = False
        self.topics_asked_for = []  # by each metadata request; None is all of them
        self._own_ports = {}  # by the broker's
        self._servers = []
        self._clients = set()
        self._loop = None

    def hang_up(self):
        """Ends every connection."""
        for client in list(self._clients):
            self._loop.call_soon_threadsafe(client.close)

    async def listen(self, addresses):
        self._loop = asyncio.get_running_loop()
        for address in addresses:
            port = int(address.rpartition(":")[2])
            self._servers.append(await asyncio.start_server(partial(self._serve, port), LOOPBACK, 0))
            self._own_ports[port] = self._servers[-1].sockets[0].getsockname()[1]
        self.address = ",".join(f"{LOOPBACK}:{port}" for port in self._own_ports.values())

    async def close(self):
        for each in (*self._servers, *self._clients):
            each.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _serve(self, port, from_client, to_client):
        """A broker too takes one request of a connection at a time."""
        self._clients.add(to_client)
        from_broker, to_broker = await asyncio.open_connection(LOOPBACK, port)

        async def ask_broker(request):
            to_broker.write(_frame(request))
            return await _read_frame(from_broker)

        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while True:
                to_client.write(_frame(await self._answer(await _read_frame(from_client), ask_broker)))
        self._clients.discard(to_client)
        to_client.close()
        to_broker.close()

    async def _answer(self, request, ask_broker):
        key, version, _, client_id_size = struct.unpack_from(">hhih", request)
        header, body = request[: 10 + client_id_size], request[10 + client_id_size :]
        if key not in _REQUESTS:
            answer = await ask_broker(request)
            return self._with_own_ports(answer) if key == FIND_COORDINATOR else answer
        module, name = _REQUESTS[key]
        asked = getattr(module, f"{name}_v{version}").decode(io.BytesIO(body))
        if key == METADATA:
            self.topics_asked_for.append(asked.topics)
            return self._with_own_ports(await ask_broker(request))

        refusals = self._take_out_forbidden(asked) if key == CREATE_TOPICS else []
        answer = await ask_broker(header + asked.encode())
        answered = asked.RESPONSE_TYPE.decode(io.BytesIO(answer[4:]))
        if key == CREATE_TOPICS:
            answered.topic_errors += refusals
        elif key == DESCRIBE_CONFIGS:
            for *_, entries in answered.resources:
                entries[:] = [entry for entry in entries if entry[0] not in self.hidden_settings]
        elif self.hides_append_times:
            for _, partitions in answered.topics:
                partitions[:] = [(*each[:3], -1, *each[4:]) for each in partitions]
        return answer[:4] + answered.encode()

    def _take_out_forbidden(self, asked):
        refused = [each for each in asked.create_topic_requests if self.forbidden_settings & dict(each[-1]).keys()]
        asked.create_topic_requests = [each for each in asked.create_topic_requests if each not in refused]
        return [(each[0], self.refusal_code, "The plan does not allow that.") for each in refused]

    def _with_own_ports(self, answer):
        """Or clients would go on to talk to the brokers themselves."""
        host = LOOPBACK.encode()
        for port, own_port in self._own_ports.items():
            answer = answer.replace(host + struct.pack(">i", port), host + struct.pack(">i", own_port))
        return answer


def _frame(message):
    return struct.pack(">i", len(message)) + message


async def _read_frame(reader):
    (size,) = struct.unpack(">i", await reader.readexactly(4))
    return await reader.readexactly(size)


@contextmanager
def proxy_for(*addresses):
    loop, proxy = asyncio.new_event_loop(), Proxy()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        asyncio.run_coroutine_threadsafe(proxy.listen(addresses), loop).result()
        yield proxy
    finally:
        asyncio.run_coroutine_threadsafe(proxy.close(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
