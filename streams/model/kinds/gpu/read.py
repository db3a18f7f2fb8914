"""Slims and builds a Device."""

from msgspec.structs import replace

from streams.model.base.faults import Fault
from streams.model.base.fields import read_amounts, read_metadata
from streams.model.base.gpu_names import GPU_CORE, GPU_LABELS, GPU_MEMORY, GPU_MEMORY_RATIO, GPU_PARTITION_POLICY
from streams.model.kinds.gpu import wire
from streams.model.kinds.gpu.objects import Device, Gpu
from streams.model.kinds.kind import Kind


def slim_device(given: wire.Device) -> wire.Device:
    return replace(given, spec=wire.DeviceSpec(tuple(each for each in given.spec.devices if each.type == "gpu")))


def build_device(given: wire.Device) -> Device:
    gpus: dict[int, Gpu] = {}
    for index, entry in enumerate(given.spec.devices):
        if entry.type == "gpu":
            gpu = _build_gpu(entry, f"spec.devices[{index}]")
            if gpus.setdefault(gpu.minor, gpu) is not gpu:
                raise Fault(f"spec.devices[{index}].minor", f"must not be that of another GPU, got {gpu.minor}")
    return Device(
        **read_metadata(given.metadata, namespaced=False),
        gpus=tuple(gpus[minor] for minor in sorted(gpus)),
        honors_partitions=given.metadata.labels.get(GPU_PARTITION_POLICY) == "Honor",
    )


def _build_gpu(entry: wire.DeviceInfo, path: str) -> Gpu:
    if entry.minor is None:
        raise Fault(f"{path}.minor", "is required")
    if entry.minor < 0:
        raise Fault(f"{path}.minor", f"must not be negative, got {entry.minor}")
    amounts = read_amounts(entry.resources, f"{path}.resources")
    core, memory_ratio, memory_bytes = (amounts.get(name, 0) for name in (GPU_CORE, GPU_MEMORY_RATIO, GPU_MEMORY))
    return Gpu(entry.minor, entry.id, entry.health, core, memory_ratio, memory_bytes)


DEVICE = Kind(
    wire.Device,
    ("scheduling.koordinator.sh/v1alpha1",),
    build_device,
    plural="devices",
    labels=GPU_LABELS,
    slim=slim_device,
)
