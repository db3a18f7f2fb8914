"""How much input Moorline takes. Each limit is above what a real cluster brings; docs/events.md lists them all."""

KIB = 1 << 10
MIB = 1 << 20

# One event.
MOST_EVENT_BYTES = 8 * MIB  # one object or control event; the API server takes no request above 3 MiB
MOST_NESTING = 100  # lists and objects within each other
MOST_NESTED_LISTS = 8  # a List among the items of a List
MOST_ITEMS_IN_A_FILE_LIST = 1_000_000
MOST_ITEMS_IN_A_RECORD = 50_000  # each may become a dead letter, while its partition waits
MOST_NAME_CHARACTERS = 253
MOST_TEXT_CHARACTERS = 1024  # of a label's value, a resource's name and the like, which Decisions repeat
MOST_VOLUME_HANDLE_CHARACTERS = 16 * KIB  # some drivers put a path and options into it
MOST_QUANTITY_CHARACTERS = 100
LARGEST_AMOUNT = 10**36  # far above any quota's "unlimited"

# One file.
MOST_DOCUMENT_BYTES = 1024 * MIB  # what is read in one piece: a line, or a file that is not JSON Lines
MOST_ALIASED_BYTES = 16 * MIB  # what the aliases of one YAML file add to it; aliases of aliases grow exponentially
MOST_ALIAS_RATIO = 20  # a large file may add this many times its own size
MOST_GZIP_RATIO = 250  # decompressed to compressed size
GZIP_RATIO_FROM_BYTES = 8 * MIB  # a smaller file may have any ratio
MOST_CONFIG_BYTES = 256 * KIB  # a configuration travels in one Kafka record

# Within one object.
MOST_RESOURCE_NAMES = 256  # in one map of quantities, and over all of a pod's containers
MOST_LABELS = 1024
MOST_CONTAINERS = 256
MOST_PORTS = 16384  # of one pod; a media server lists a range of UDP ports one by one
MOST_VOLUMES = 1024
MOST_TOLERATIONS = 256
MOST_TAINTS = 256
MOST_DECLARED_FEATURES = 1024  # of one node
MOST_RESTART_RULES = 256  # of one container
MOST_TERMS = 256  # affinity terms, spread constraints, a selector's requirements, or subgroup policies, in one list
MOST_NODE_SELECTOR_TERMS = 8192  # some operators write one for each node
MOST_AFFINITY_REQUIREMENTS = 16384  # over all terms of a node affinity, since lists within lists multiply
MOST_MEMBERS = 65536  # of one HyperNode
MOST_PATTERNS = 256  # of one HyperNode
MOST_PATTERN_CHARACTERS = 4096
MOST_PATTERN_BYTES = 256 * KIB  # once compiled; a short pattern with repeats can be huge
MOST_GANG_LINKS = 256
MOST_DEVICES = 1024  # of one ResourceSlice, allocation or Device; and the users of one ResourceClaim
MOST_CLAIM_ENTRIES = 64  # a ResourceClaim's requests, alternatives, selectors, constraints or configs, in one list
MOST_CONFIG_NESTING = 64  # in a device's opaque parameters, which records and checkpoints wrap in further levels

# Over many objects.
MOST_CLUSTERS = 1024  # in one replay, or on one partition of the journal
MOST_QUOTA_LEVELS = 64
MOST_TIERS = 64


def format_size(size_bytes: int) -> str:
    return f"{size_bytes // MIB:,} MiB" if size_bytes >= MIB else f"{size_bytes // KIB} KiB"
