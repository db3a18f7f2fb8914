"""A move on a real API server, whose worker is killed between the Eviction and the replacement."""

import time
import uuid

from streams.demo import manifests
from streams.model.base.times import SECOND_US
from tests.kube.fixtures import rbac_control_plane
from tests.kube.installation import Installation, node, pod, until
from tests.rebalancing import rebalancing


def report(name, cpu, **pods):
    used = {f"default/{pod_name}": {"cpu": amount} for pod_name, amount in pods.items()}
    return manifests.node_metric(name, int(time.time()) * SECOND_US, cpu, pods=used)


def replica(name, **spec):
    made = pod(name, "all", "500m", **spec)
    made["metadata"] |= manifests.controlled_by("web")
    return made


def test_the_replacement_lands_on_the_target_under_another_worker(broker, tmp_path_factory):
    policy = rebalancing(cooldown="0s")["config"]
    policy["profiles"][0]["schedulerName"] = "moorline"
    moving, scratch, replacement, empty = replica("web-1", nodeName="hot"), *map(replica, "ab"), node("empty", "all")
    scratch["spec"] |= {"nodeName": "hot", "volumes": [{"name": "tmp", "emptyDir": {}}]}
    prefix = f"test-{uuid.uuid4().hex[:8]}."
    with rbac_control_plane(tmp_path_factory) as plane, Installation(plane, broker, prefix) as site:
        site.create(*(known := [node("hot", "all"), node("cool", "all"), moving, scratch]))
        site.start(policy=policy)
        site.await_known(*known)
        site.send(report("cool", "1"), report("hot", "3", **{"web-1": "1", "a": "500m"}))

        event = site.await_event(moving, "Rebalanced")
        assert event["message"] == "moved to cool, since on hot cpu is at 75%, above the threshold of 65%"
        assert "deletionTimestamp" in site.get(moving)["metadata"]
        site.worker.kill()
        site.delete(moving)
        site.create(empty)
        site.send(report("empty", "0"))
        site.worker.start()
        site.await_known(empty)
        site.create(replacement)

        assert site.await_bound(replacement) == ["cool"]
        assert len(until(lambda: [each for each in site.records("decisions") if each["kind"] == "Eviction"])) == 1
