"""Shows for which pods the engine searches nodes."""

from streams.engine.placement.placer import Placer


def record_searches(monkeypatch):
    """Returns the list that gets each such pod's name from now on."""
    names, find = [], Placer.find

    def recording(placer, pod, *arguments, **options):
        names.append(pod.object.name)
        return find(placer, pod, *arguments, **options)

    monkeypatch.setattr(Placer, "find", recording)
    return names
