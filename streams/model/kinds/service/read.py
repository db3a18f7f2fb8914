"""Builds a Service."""

from streams.model.base.fields import read_metadata, share_labels
from streams.model.kinds.kind import Kind
from streams.model.kinds.service import wire
from streams.model.kinds.service.objects import Service


def build_service(service: wire.Service) -> Service:
    return Service(**read_metadata(service.metadata, namespaced=True), selector=share_labels(service.spec.selector))


SERVICE = Kind(wire.Service, ("v1",), build_service, plural="services", namespaced=True)
