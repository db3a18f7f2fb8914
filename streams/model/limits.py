"""How much input Moorline takes. Each limit is above what a real cluster brings; docs/limits.md lists them all."""

KIB = 1 << 10
MIB = 1 << 20

# One event.
MOST_EVENT_BYTES = 8 * MIB  # one object or control event; the API server takes no request above 3 MiB
MOST_NESTING = 100  # lists and objects within each other
MOST_QUANTITY_CHARACTERS = 100
LARGEST_AMOUNT = 10**36  # far above any quota's "unlimited"

# One file.
MOST_DOCUMENT_BYTES = 2048 * MIB  # what is read in one piece: a line, or a file that is not JSON Lines
MOST_ALIASED_BYTES = 16 * MIB  # what the aliases of one YAML file add to it; aliases of aliases grow exponentially
MOST_GZIP_RATIO = 250  # decompressed to compressed size
GZIP_RATIO_FROM_BYTES = 64 * MIB  # a smaller file may have any ratio
MOST_CONFIG_BYTES = 256 * KIB  # a configuration travels in one Kafka record

# Within one object.
MOST_RESOURCE_NAMES = 256  # in one map of quantities, and over all of a pod's containers
MOST_LABELS = 1024
MOST_CONTAINERS = 256
MOST_PORTS = 16384  # a media server lists a range of UDP ports one by one
MOST_VOLUMES = 1024
MOST_TOLERATIONS = 256
MOST_TAINTS = 256
MOST_TERMS = 256  # affinity terms, spread constraints, a selector's requirements, or subgroup policies, in one list
MOST_NODE_SELECTOR_TERMS = 8192  # some operators write one for each node
MOST_POD_REQUIREMENTS = 16384  # over all of a pod's selectors, since lists within lists multiply
MOST_PATTERNS = 256  # of one HyperNode
MOST_PATTERN_CHARACTERS = 4096
MOST_GANG_LINKS = 256

# Over many objects.
MOST_CLUSTERS = 1024  # in one replay, or on one partition of the journal
MOST_CLUSTER_RESOURCE_NAMES = 1024  # in use at once in one cluster
MOST_QUOTA_LEVELS = 64
MOST_TIERS = 64
