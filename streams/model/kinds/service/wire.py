"""The JSON of a Service."""

# ruff: noqa: RUF012 (msgspec copies an empty default for each instance)

from streams.model.base.meta import Labels, StoredManifest, Wire


class ServiceSpec(Wire, frozen=True):
    selector: Labels = {}


class Service(StoredManifest, frozen=True, kw_only=True):
    """Selects pods that the default spread constraints keep apart."""

    spec: ServiceSpec = ServiceSpec()
