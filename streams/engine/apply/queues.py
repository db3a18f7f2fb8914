"""A member of a Volcano PodGroup is in that PodGroup's queue. Its shape says so, since rules share answers by shape."""

from collections.abc import Mapping
from weakref import WeakValueDictionary

from msgspec.structs import replace

from streams.model.kinds.gang.objects import PodGroup
from streams.model.kinds.pod.objects import Pod, Shape

_moved: WeakValueDictionary[tuple[Shape, str], Shape] = WeakValueDictionary()  # so that replicas go on sharing one


def in_its_queue(pod: Pod, groups: Mapping[str, PodGroup]) -> Pod:
    """The same object, if it is so already."""
    if pod.membership is None:
        return pod
    shape, group = pod.shape.declared or pod.shape, groups.get(pod.membership.gang)
    if group and group.queue not in ("", shape.queue):
        key = (shape, group.queue)
        shape = _moved.get(key) or _moved.setdefault(key, replace(shape, queue=group.queue, declared=shape))
    return pod if shape is pod.shape else replace(pod, shape=shape)
