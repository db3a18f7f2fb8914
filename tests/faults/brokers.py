"""One broker or several, each of which can be stopped and started."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from streams.demo.jar_broker import JarBroker
from streams.demo.processes import LOOPBACK, free_ports, scratch_folder

SESSION_TIMEOUT_SECONDS = 3  # half the usual, so that a run fits more faults


@contextmanager
def running_brokers(count):
    """A list of brokers, each at the index that is its id."""
    ports = free_ports(2 * count)
    addresses = [f"{LOOPBACK}:{port}" for port in ports]
    shared = {
        "controller.quorum.voters": ",".join(f"{id_}@{addresses[count + id_]}" for id_ in range(count)),
        "offsets.topic.replication.factor": str(count),
        "transaction.state.log.replication.factor": str(count),
        "transaction.state.log.min.isr": str(min(2, count)),
        "group.min.session.timeout.ms": str(SESSION_TIMEOUT_SECONDS * 1000),
        "log.cleaner.backoff.ms": "1000",
        "leader.imbalance.check.interval.seconds": "20",
    }
    with scratch_folder("kafka") as folder:
        brokers = []
        for id_ in range(count):
            own = {
                "node.id": str(id_),
                "listeners": f"PLAINTEXT://{addresses[id_]},CONTROLLER://{addresses[count + id_]}",
                "advertised.listeners": f"PLAINTEXT://{addresses[id_]}",
            }
            (folder / str(id_)).mkdir()
            brokers.append(JarBroker(folder / str(id_), shared | own))
            brokers[-1].address = addresses[id_]
        try:
            with ThreadPoolExecutor(count) as threads:  # none is ready until most are
                list(threads.map(JarBroker.start, brokers))
            yield brokers
        finally:
            for broker in brokers:
                broker.stop()
