"""The names by which pods ask for GPUs, and Koordinator's Devices offer them."""

GPU = "koordinator.sh/gpu"  # that much core, and that much memory ratio
GPU_CORE = "koordinator.sh/gpu-core"
GPU_MEMORY = "koordinator.sh/gpu-memory"
GPU_MEMORY_RATIO = "koordinator.sh/gpu-memory-ratio"
GPU_SHARED = "koordinator.sh/gpu.shared"  # over how many GPUs the other amounts are divided

OLDER_GPU_NAMES = {
    "kubernetes.io/gpu": GPU,
    "kubernetes.io/gpu-core": GPU_CORE,
    "kubernetes.io/gpu-memory": GPU_MEMORY,
    "kubernetes.io/gpu-memory-ratio": GPU_MEMORY_RATIO,
}

WHOLE_GPU_NAMES = frozenset({"nvidia.com/gpu", "amd.com/gpu", "dcu.com/gpu"})
SHARE_PREFIXES = (GPU, "kubernetes.io/gpu")
# Their devices too must be chosen by the scheduler, in ways that Moorline lacks.
UNASSIGNED_PREFIXES = ("volcano.sh/vgpu-", "koordinator.sh/rdma", "koordinator.sh/fpga", "huawei.com/npu-")

DEVICE_ALLOCATED = "scheduling.koordinator.sh/device-allocated"  # the annotation that tells koordlet a pod's GPUs
GPU_PARTITION_POLICY = "node.koordinator.sh/gpu-partition-policy"  # a label of a Node or its Device
GPU_ISOLATION_PROVIDER = "koordinator.sh/gpu-isolation-provider"  # a label of a pod, and of the nodes that have it
GPU_VENDOR = "node.koordinator.sh/gpu-vendor"  # a label of a Node
GPU_MODEL = "node.koordinator.sh/gpu-model"  # likewise
GPU_LABELS = frozenset({GPU_PARTITION_POLICY, GPU_ISOLATION_PROVIDER, GPU_VENDOR, GPU_MODEL})
