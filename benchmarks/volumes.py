"""The engine's CPU for pods with open claims, and for pods with none, in a cluster with many volumes."""

import statistics
from collections.abc import Sequence

import click

from benchmarks.engine_alone import COUNT, EngineAlone, Outcome, describe_times
from benchmarks.workloads import make_nodes
from streams.demo.manifests import ZONE, Json, bound_to, node, pod

_HOSTNAME = "kubernetes.io/hostname"
_DRIVER = "disk.example.com"
_PODS = 300  # of each row
_ROWS = {"none": "no claim", "local": "a local volume", "zonal": "a zonal volume", "dynamic": "a new volume"}


@click.command(context_settings={"show_default": True})
@click.argument("classes", nargs=-1, type=click.Choice(list(_ROWS)))
@click.option("--nodes", "node_count", type=COUNT, default=5000)
@click.option("--volumes", "volume_count", type=click.IntRange(min=2 * _PODS), default=20_000)
def main(classes: tuple[str, ...], node_count: int, volume_count: int) -> None:
    """Measure on the engine alone, one pod a batch. Every node has an attach limit and a reported capacity."""
    click.echo(f"{node_count:,} nodes, {volume_count:,} free volumes")
    nodes = make_nodes(node_count)
    for of_class in classes or _ROWS:
        volumes = {f"pv-{number}": _volume(number, of_class, nodes) for number in range(volume_count)}
        engine = EngineAlone([*nodes, *_storage(nodes), *volumes.values()])
        times = [_place_and_bind(engine, number, of_class, volumes) for number in range(_PODS)]
        deciding, confirming = zip(*times, strict=True)
        click.echo(f"{_ROWS[of_class]}: mean {statistics.mean(deciding[1:]):.2f} ms; {describe_times(deciding)}")
        click.echo(f"  seen bound: {describe_times(confirming)}")
        for number, (change, event) in enumerate(_changes(of_class, nodes, volumes).items(), 1):
            engine.step([event])
            click.echo(f"  after {change}: {_place_and_bind(engine, _PODS + number, of_class, volumes)[0]:.2f} ms")


def _changes(of_class: str, nodes: Sequence[Json], volumes: dict[str, Json]) -> dict[str, Json]:
    """Those that may cost the next pod a new index."""
    labelled = nodes[0] | {"metadata": nodes[0]["metadata"] | {"labels": nodes[0]["metadata"]["labels"] | {"a": "b"}}}
    volume = _volume(len(volumes), of_class, nodes)
    volumes[volume["metadata"]["name"]] = volume
    return {"a node's new label": labelled, "a new node": node("new"), "a new free volume": volume}


def _place_and_bind(engine: EngineAlone, number: int, of_class: str, volumes: dict[str, Json]) -> tuple[float, float]:
    """The claim comes with its pod. Then the feed shows the binder's writes, as it would."""
    name = f"db-{number}"
    pending = pod(name)
    claims = [] if of_class == "none" else [_claim(name, of_class, 1 + number % 40)]
    pending["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": name}} for _ in claims]
    outcome = engine.place([pending], *claims)
    written = [each for claim in claims for each in _bind(claim, outcome, volumes)]
    return outcome.cpu_ms, engine.step([*written, bound_to(outcome.records[0]["node"], pending)]).cpu_ms


def _bind(claim: Json, outcome: Outcome, volumes: dict[str, Json]) -> list[Json]:
    (promise,) = outcome.records[0]["volumes"]
    name = promise.get("volume", f"made-for-{promise['claim']}")
    volume = volumes.get(name) or _object("v1", "PersistentVolume", name, spec={"csi": _csi(name)})
    volume["spec"]["claimRef"] = {"namespace": "default", "name": promise["claim"]}
    claim["spec"]["volumeName"] = name
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return [volume, claim]


def _storage(nodes: Sequence[Json]) -> list[Json]:
    def stored(kind: str, name: str, **fields: object) -> Json:
        return _object("storage.k8s.io/v1", kind, name, **fields)

    objects = [stored("CSIDriver", _DRIVER, spec={"storageCapacity": True})]
    for name in ("local", "zonal", "dynamic"):
        objects.append(stored("StorageClass", name, provisioner=_DRIVER, volumeBindingMode="WaitForFirstConsumer"))
    for name in (each["metadata"]["name"] for each in nodes):
        objects.append(stored("CSINode", name, spec={"drivers": [{"name": _DRIVER, "allocatable": {"count": 25}}]}))
        topology = {"matchLabels": {_HOSTNAME: name}}
        objects.append(
            stored("CSIStorageCapacity", name, storageClassName="dynamic", nodeTopology=topology, capacity="1Ti")
        )
    return objects


def _volume(number: int, of_class: str, nodes: Sequence[Json]) -> Json:
    key, name = ZONE if of_class == "zonal" else _HOSTNAME, f"pv-{number}"
    value = nodes[number % len(nodes)]["metadata"]["labels"][key]
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
    spec = {
        "storageClassName": "zonal" if of_class == "zonal" else "local",
        "capacity": {"storage": f"{10 + number % 97}Gi"},
        "accessModes": ["ReadWriteOnce"],
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        "csi": _csi(name),
    }
    return _object("v1", "PersistentVolume", name, spec=spec)


def _claim(name: str, of_class: str, size_gib: int) -> Json:
    resources = {"requests": {"storage": f"{size_gib}Gi"}}
    spec = {"storageClassName": of_class, "accessModes": ["ReadWriteOnce"], "resources": resources}
    return _object("v1", "PersistentVolumeClaim", name, spec=spec)


def _csi(handle: str) -> Json:
    return {"driver": _DRIVER, "volumeHandle": handle}


def _object(api_version: str, kind: str, name: str, **fields: object) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


if __name__ == "__main__":
    main()
