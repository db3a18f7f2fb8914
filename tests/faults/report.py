"""What a run exercised, so that a quiet one cannot pass for a hard one."""

from collections import Counter

from tests.faults.auditor import sent
from tests.faults.devices import DEVICE_ALLOCATED


def count(evidence):
    records = sent(evidence)
    counts = Counter(record.get("status", record["kind"]) for record in records)
    counts["inputs"], counts["records out"] = len(evidence.inputs), len(records)
    counts["repeated appends"] = evidence.journal_entries - len(evidence.inputs)
    counts["gang placements"] = sum(each.get("status") == "Scheduled" and bool(each["gang"]) for each in records)
    counts["promised volumes"] = sum(len(each.get("volumes", ())) for each in records)
    placements = [each for each in records if each.get("status") == "Scheduled"]
    counts["promised devices"] = sum(len(each.get("resourceClaims", ())) for each in placements)
    counts["GPU shares"] = sum(DEVICE_ALLOCATED in each.get("annotations", ()) for each in placements)
    counts["load rows written"] = len(evidence.written["load-cache"])
    counts["load rows left"] = len(evidence.changelogs["load-cache"])
    counts.update(f"evicted by {record['reason']}" for record in records if record["kind"] == "Eviction")
    counts.update(f"refused by {reason['plugin']}" for record in records for reason in record.get("reasons", ()))
    return counts
