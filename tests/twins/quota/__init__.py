"""ElasticQuota: the tree and every amount, worked out from all objects and pods for each question."""

from tests.twins.quota.admission import refusal, statuses
from tests.twins.quota.amounts import Ledger
from tests.twins.quota.past_use import read_meters
from tests.twins.quota.standing import in_turn_order
from tests.twins.quota.tree import NAME

__all__ = ["NAME", "Ledger", "in_turn_order", "read_meters", "refusal", "statuses"]
