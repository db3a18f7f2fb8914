"""Which pods may move. Each answer is the reason why one may not, as `why` gives it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from streams.engine.cluster.cluster import Cluster
from streams.engine.state.entities import PodState
from streams.model.base.gpu_names import WHOLE_GPU_NAMES
from streams.model.base.times import format_time
from streams.plugins.load_aware.rebalance.args import NAME, Args
from streams.plugins.load_aware.rebalance.moves import Moves
from streams.plugins.load_aware.rebalance.workloads import Workload, Workloads, workload_of

_NEVER_EVICT_COST = 2**31 - 1


class Eligibility:
    """For one cycle, since it counts each controller's pods only once."""

    def __init__(self, cluster: Cluster, args: Args, workloads: Workloads, moves: Moves) -> None:
        self._cluster = cluster
        self._args = args
        self._workloads = workloads
        self._moves = moves
        self._replicas: dict[Workload, Counter[str]] = {}

    def obstacles(self, pod: PodState, chosen: Sequence[PodState] = ()) -> Iterator[str]:
        """`chosen` are the pods that this cycle is about to move."""
        yield from self._of_its_kind(pod)
        yield from self._opt_outs(pod)
        yield from self._in_the_arguments(pod)
        yield from self._for_now(pod)
        yield from self._among_its_replicas(pod, chosen)
        if budget := self._cluster.budgets.exhausted_for(pod, chain(self._cluster.leaving, chosen)):
            yield f"PodDisruptionBudget {budget} has no disruption left"

    def _of_its_kind(self, pod: PodState) -> Iterator[str]:
        spec = pod.object
        if not (pod.profile and NAME in pod.profile.opted_in):
            yield f"no profile named {spec.shape.scheduler_name} has {NAME} on"
        if spec.shape.controller is None:
            yield "no ReplicaSet, StatefulSet or ReplicationController would replace it"
        if spec.membership:
            yield "it is in a gang"
        if spec.uses_devices or not WHOLE_GPU_NAMES.isdisjoint(spec.shape.requests):
            yield "it has a GPU or another device"

    def _opt_outs(self, pod: PodState) -> Iterator[str]:
        shape = pod.object.shape
        markings = {
            "scheduling.koordinator.sh/eviction-cost": shape.eviction_cost == _NEVER_EVICT_COST,
            "cluster-autoscaler.kubernetes.io/safe-to-evict": not shape.safe_to_evict,
            "volcano.sh/preemptable": shape.never_victim,
            "quota.scheduling.koordinator.sh/preemptible": not shape.preemptible,
        }
        return (f"it has opted out with {key}" for key, is_set in markings.items() if is_set)

    def _in_the_arguments(self, pod: PodState) -> Iterator[str]:
        args, shape, labels = self._args, pod.object.shape, pod.object.identity.labels
        is_included = not args.included_namespaces or shape.namespace in args.included_namespaces
        if not is_included or shape.namespace in args.excluded_namespaces:
            yield "evictableNamespaces leaves out its namespace"
        if args.pod_selectors and not any(selector.matches(labels) for selector in args.pod_selectors):
            yield "none of podSelectors matches it"
        if not pod.priority_known:
            yield f"its PriorityClass {shape.priority_class_name} is not known"
        elif pod.priority >= args.priority_threshold:
            yield f"its priority is not below priorityThreshold ({args.priority_threshold})"
        if shape.has_local_storage and not args.evict_local_storage_pods:
            yield "it has an emptyDir or hostPath volume, and evictLocalStoragePods is off"
        if shape.claims and args.ignore_pvc_pods:
            yield "it has a PersistentVolumeClaim, and ignorePvcPods is on"

    def _for_now(self, pod: PodState) -> Iterator[str]:
        if pod.object.terminating or pod.is_leaving:
            yield "it is leaving already"
        if not pod.object.node_name:
            yield "it is not bound yet"
        if (free_us := pod.load_time_us + self._args.cooldown_us) > self._cluster.now_us:
            yield f"it came to the node at {format_time(pod.load_time_us)}, and the cooldown has {self._left(free_us)}"
        if pod.progress and pod.progress.spared_until_us is not None:
            yield f"an Eviction of it failed, and the pause after that has {self._left(pod.progress.spared_until_us)}"

    def _left(self, until_us: int) -> str:
        return f"{-((self._cluster.now_us - until_us) // 60_000_000):,} min left"

    def _among_its_replicas(self, pod: PodState, chosen: Sequence[PodState]) -> Iterator[str]:
        if (workload := workload_of(pod.object)) is None:
            return
        if workload not in self._replicas:
            self._replicas[workload] = Counter(map(_state_of, self._workloads.pods_of(workload)))
        others = self._replicas[workload] - Counter([_state_of(pod)])
        if others["unbound"]:
            yield f"{workload} has a pod that is not bound"
        if not (others["bound"] or self._args.skip_check_expected_replicas):
            yield f"it is the only running pod of {workload}, and skipCheckExpectedReplicas is off"
        moving = [move.workload for move in self._moves.open] + [workload_of(each.object) for each in chosen]
        if moving.count(workload) >= self._args.max_migrating_per_workload:
            yield f"{workload} has as many open moves as maxMigratingPerWorkload allows"


def _state_of(pod: PodState) -> str:
    spec = pod.object
    return "ending" if spec.terminating or spec.finished else "bound" if spec.node_name else "unbound"
