"""Creates pods on a real API server at a steady pace, for whichever scheduler is running."""

import itertools
import json
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from benchmarks.large_cluster.world import World
from streams.demo.control_plane import Client, ControlPlane
from streams.demo.manifests import Json, pod
from streams.demo.scheduler import Stalled
from streams.kafka.producer import Input

_WRITERS = 4
_PATIENCE_SECONDS = 120
_UNBOUND = "/api/v1/pods?fieldSelector=spec.nodeName%3D&resourceVersion=0"
_AT_ONCE = "gracePeriodSeconds=0"  # no kubelet is there to end a pod


class PacedPods(ABC):
    description: str

    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane

    def create(self, scheduler_name: str, pods_per_second: int, seconds: float) -> int:
        """Returns how many, once all are bound."""
        arrivals = [self._next_arrival(scheduler_name) for _ in range(round(pods_per_second * seconds))]
        started = time.monotonic()

        def write(first: int) -> None:
            with closing(self._plane.connect()) as api:
                for index in range(first, len(arrivals), _WRITERS):
                    time.sleep(max(0, started + index / pods_per_second - time.monotonic()))
                    arrivals[index](api)

        with ThreadPoolExecutor(_WRITERS) as pool:
            list(pool.map(write, range(_WRITERS)))
        while json.loads(self._plane.call("GET", _UNBOUND))["items"]:
            if time.monotonic() > started + seconds + _PATIENCE_SECONDS:
                raise Stalled(f"pods were still unbound {_PATIENCE_SECONDS} s after the last was due")
            time.sleep(0.2)
        return len(arrivals)

    @abstractmethod
    def clear(self) -> None:
        """Leaves the next scheduler a cluster like the one that the last began with."""

    @abstractmethod
    def _next_arrival(self, scheduler_name: str) -> Callable[[Client], object]: ...


class PlainPods(PacedPods):
    description = "plain pods, in an empty cluster"

    def __init__(self, plane: ControlPlane) -> None:
        super().__init__(plane)
        self._serials = itertools.count()

    def clear(self) -> None:
        self._plane.call("DELETE", f"{_pods_path('default')}?{_AT_ONCE}")

    def _next_arrival(self, scheduler_name: str) -> Callable[[Client], object]:
        manifest = pod(f"plain-{next(self._serials)}", schedulerName=scheduler_name)
        return lambda api: api.call("POST", _pods_path("default"), manifest)


class ReplicaSetPods(PacedPods):
    """Those of `benchmarks.trickle`. kube-scheduler spreads them only if their ReplicaSets exist."""

    def __init__(self, plane: ControlPlane, node_count: int, running: int) -> None:
        super().__init__(plane)
        self.description = f"ReplicaSets' pods beside {running:,}, while as many end"
        self._world = World(node_count)
        self._created: set[str] = set()  # the paths of namespaces and ReplicaSets
        by_namespace = defaultdict(list)
        for each in map(self._prepare, self._world.populate(running, time.time_ns() // 1000)):
            by_namespace[each["metadata"]["namespace"]].append(each)
        for namespace, pods in by_namespace.items():
            plane.create_all(_pods_path(namespace), pods)

    def clear(self) -> None:
        """As many pods have ended as have come."""

    def _next_arrival(self, scheduler_name: str) -> Callable[[Client], object]:
        world = self._world
        new, old = world.new_pod(), world.running.popleft()
        world.running.append(new)
        manifest = self._prepare(world.event("ADDED", new))
        manifest["spec"]["schedulerName"] = scheduler_name
        namespace, _, name = old.key.partition("/")

        def arrive(api: Client) -> None:
            api.call("POST", _pods_path(manifest["metadata"]["namespace"]), manifest)
            api.call("DELETE", f"{_pods_path(namespace)}/{name}?{_AT_ONCE}")

        return arrive

    def _prepare(self, event: Input) -> Json:
        """The event's pod as a controller would create it, once its namespace and ReplicaSet exist."""
        manifest: Json = json.loads(event.value or b"")["object"]
        metadata = manifest["metadata"]
        del manifest["status"], metadata["uid"], metadata["resourceVersion"], metadata["creationTimestamp"]
        template = {"metadata": {"labels": metadata["labels"]}, "spec": pod("any")["spec"]}
        spec = {"selector": {"matchLabels": metadata["labels"]}, "template": template}
        self._create_once("/api/v1/namespaces", metadata["namespace"], {})
        path = f"/apis/apps/v1/namespaces/{metadata['namespace']}/replicasets"
        self._create_once(path, metadata["ownerReferences"][0]["name"], spec)
        return manifest

    def _create_once(self, path: str, name: str, spec: Json) -> None:
        if f"{path}/{name}" not in self._created:
            self._created.add(f"{path}/{name}")
            self._plane.call("POST", path, {"metadata": {"name": name}, "spec": spec})


def _pods_path(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/pods"
