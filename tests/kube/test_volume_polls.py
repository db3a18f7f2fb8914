import asyncio
from types import SimpleNamespace

from streams.kube.binder.step import Requests
from streams.kube.binder.volumes import step
from streams.model.records import VolumePromise


def test_pods_of_a_silent_provisioner_do_not_queue_before_those_of_another(monkeypatch):
    monkeypatch.setattr(step, "_POLL_PAUSE_SECONDS", 0)
    polled = []

    async def read_claim(namespace, name):
        annotations = {"volume.kubernetes.io/selected-node": "n1"}
        return {"metadata": {"name": name, "uid": "u", "annotations": annotations}, "spec": {"storageClassName": name}}

    async def queue_for_ever(request):
        polled.append(request.args[0].volumes[0].claim)
        await asyncio.Event().wait()

    async def run():
        volumes = step.VolumeStep(SimpleNamespace(read_claim=read_claim), None, timeout_seconds=600)
        requests = Requests(lambda request: request(), queue_for_ever, None)
        waits = []
        for name in ["silent"] * 50 + ["healthy"]:
            promises = (VolumePromise(name, "u", provision=True),)
            decision = SimpleNamespace(node="n1", pod=SimpleNamespace(namespace="default"), volumes=promises)
            waits.append(asyncio.create_task(volumes.prepare(decision, requests)))
        for _ in range(10):  # nothing here waits for the clock
            await asyncio.sleep(0)

    asyncio.run(run())
    assert polled == ["silent"] * 4 + ["healthy"]
