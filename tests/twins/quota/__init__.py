"""ElasticQuota: the tree and every amount, worked out from all objects and pods for each question."""

from tests.twins.quota.admission import refusal, statuses
from tests.twins.quota.amounts import Ledger
from tests.twins.quota.tree import NAME

__all__ = ["NAME", "Ledger", "refusal", "statuses"]
