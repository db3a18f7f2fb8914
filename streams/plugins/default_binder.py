"""DefaultBinder: a pod whose binds keep failing stands aside until its backoff ends."""

from streams.engine.placement.checks import Refusal
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.state.entities import PodState


class DefaultBinder(Plugin, Rule):
    name = "DefaultBinder"

    def admit(self, pod: PodState) -> Refusal | None:
        if pod.progress is None or pod.progress.backoff_until_us is None:
            return None
        return Refusal(
            self.name, pod.progress.refusal_message or "the binder refused the pod", wait_reason="BindRefused"
        )
