"""A Service, as far as scheduling reads it."""

from streams.model.base.objects import Object
from streams.model.base.selectors.objects import Labels


class Service(Object, frozen=True, kw_only=True):
    kind = "Service"

    selector: Labels  # in key order; an empty one selects no pod
