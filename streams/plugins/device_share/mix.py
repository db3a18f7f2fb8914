"""What the pods that have GPUs are like. The score expects more of the same."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from streams.model.base.limits import MIB
from streams.model.base.objects import Amounts
from streams.model.records import GpuShare
from streams.plugins.device_share.ask import WHOLE

_RARE = 20  # room is of use if at least one partial share in this many would fit into it


class Mix(NamedTuple):
    """The defaults stand in until a pod has a GPU."""

    millicores_per_percent: int = 100
    mebibytes_per_percent: int = 400
    several_percent: int = 0  # of all that is booked, how much belongs to pods with several GPUs
    least_useful_room: int = 1


class MixSums:
    def __init__(self) -> None:
        self.percent = 0
        self._percent_of_several = self._millicores = self._memory_bytes = 0
        self._partial_sizes: Counter[int] = Counter()
        self._mix: Mix | None = None

    def count(self, requests: Amounts, shares: Sequence[GpuShare], sign: int) -> None:
        self._mix = None
        self._millicores += sign * requests.get("cpu", 0)
        self._memory_bytes += sign * requests.get("memory", 0)
        for share in shares:
            size = max(share.core, share.memory_ratio)
            self.percent += sign * size
            if len(shares) > 1:
                self._percent_of_several += sign * size
            if size < WHOLE:
                self._partial_sizes[size] += sign

    def mix(self) -> Mix:
        if self._mix is None:
            self._mix = self._work_out() if self.percent else Mix()
        return self._mix

    def _work_out(self) -> Mix:
        return Mix(
            max(1, self._millicores // self.percent),
            max(1, self._memory_bytes // MIB // self.percent),
            100 * self._percent_of_several // self.percent,
            self._least_useful_room(),
        )

    def _least_useful_room(self) -> int:
        total, fitting = self._partial_sizes.total(), 0
        for size, count in sorted(self._partial_sizes.items()) if total else ():
            fitting += count
            if fitting * _RARE >= total:
                return max(1, size)
        return 1
