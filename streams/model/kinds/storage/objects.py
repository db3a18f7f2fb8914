"""Volumes, their claims and their classes."""

from streams.model.base.objects import Object
from streams.model.base.selectors.objects import NodeSelector


class PersistentVolume(Object, frozen=True, kw_only=True):
    kind = "PersistentVolume"

    node_affinity: NodeSelector | None = None
    zones: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each zone or region label that it has, with its values


class PersistentVolumeClaim(Object, frozen=True, kw_only=True):
    kind = "PersistentVolumeClaim"

    volume_name: str = ""
    storage_class_name: str = ""
    bind_completed: bool = False
    lost: bool = False
    terminating: bool = False
    controller_uid: str | None = None
    single_pod: bool = False  # ReadWriteOncePod


class StorageClass(Object, frozen=True, kw_only=True):
    kind = "StorageClass"

    waits_for_consumer: bool = False
