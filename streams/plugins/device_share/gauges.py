"""How the GPUs of all Devices are used."""

import numpy as np

from streams.engine.base.step import Gauge
from streams.engine.cluster.cluster import Cluster
from streams.model.kinds.gpu.objects import Device
from streams.plugins.device_share.ask import WHOLE
from streams.plugins.device_share.ledger import Ledger
from streams.plugins.device_share.scoring import percent_fed


def gpu_gauge(cluster: Cluster, ledger: Ledger) -> Gauge:
    percent = _percent_by_state(cluster, ledger) if cluster.all(Device) else {}
    samples = [((state,), amount / WHOLE) for state, amount in percent.items()]
    return Gauge("moorline_gpus", "The GPUs that Devices list, in fractions of one, by state.", ("state",), samples)


def _percent_by_state(cluster: Cluster, ledger: Ledger) -> dict[str, int]:
    nodes, mix = cluster.nodes, ledger.mix_sums.mix()
    fed = np.minimum(*percent_fed(mix, nodes.usage("cpu").spare, nodes.usage("memory").spare)).tolist()
    percent = dict.fromkeys(("free", "in_use", "stranded", "unhealthy", "unmanaged"), 0)
    for device in cluster.all(Device).values():
        if (node := nodes.known(device.name)) is None:
            continue
        gpus = ledger.gpus_of(node)
        percent["unhealthy"] += WHOLE * (len(device.gpus) - len(gpus.free))
        if gpus.has_unknown:
            percent["unmanaged"] += WHOLE * len(gpus.free)
            continue
        rooms = [gpu.room for gpu in gpus.free]
        usable = sum(room for room in rooms if room >= mix.least_useful_room)
        if ledger.mix_sums.percent:  # else nothing says how much CPU and memory a GPU needs
            usable = min(usable, int(fed[node.slot]))
        percent["free"] += usable
        percent["stranded"] += sum(rooms) - usable
        percent["in_use"] += WHOLE * len(rooms) - sum(rooms)
    return percent
