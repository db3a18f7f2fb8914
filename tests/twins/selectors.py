"""Node selectors, label selectors and tolerations."""

import re

from tests.twins.objects import dig, labels_of, name_of


def requirement_holds(requirement, labels):
    value, values = labels.get(requirement["key"]), requirement.get("values") or []
    match requirement["operator"]:
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
    return len(values) == 1 and compares(value, requirement["operator"], values[0])


def compares(left, operator, right):
    if not all(re.fullmatch(r"[-+]?[0-9]+", text or "") for text in (left, right)):
        return False
    return int(left) > int(right) if operator == "Gt" else int(left) < int(right)


def term_holds(term, node):
    results = [requirement_holds(each, labels_of(node)) for each in term.get("matchExpressions") or []]
    results += [requirement_holds(each, {"metadata.name": name_of(node)}) for each in term.get("matchFields") or []]
    return bool(results) and all(results)


def node_selector_holds(selector, node):
    return any(term_holds(term, node) for term in selector.get("nodeSelectorTerms") or [])


def tolerates(pod, taint):
    return any(
        toleration.get("effect", "") in ("", taint["effect"])
        and toleration.get("key", "") in ("", taint["key"])
        and value_is_tolerated(toleration.get("operator"), toleration.get("value", ""), taint.get("value", ""))
        for toleration in dig(pod, "spec", "tolerations", default=[])
    )


def value_is_tolerated(operator, tolerated, value):
    if operator in ("Gt", "Lt"):
        return compares(value, operator, tolerated)
    return operator == "Exists" or tolerated == value


def untolerated_taints(pod, node, *effects):
    taints = dig(node, "spec", "taints", default=[])
    return [taint for taint in taints if taint["effect"] in effects and not tolerates(pod, taint)]


def selects(selector, labels):
    """An absent label selector matches nothing, and an empty one everything."""
    return (
        selector is not None
        and (selector.get("matchLabels") or {}).items() <= labels.items()
        and all(requirement_holds(each, labels) for each in selector.get("matchExpressions") or [])
    )


def is_empty(selector):
    return not (selector and (selector.get("matchLabels") or selector.get("matchExpressions")))


def selector_of(term, owner):
    """The `labelSelector` of a constraint or term, with what its label keys add."""
    selector, labels = term.get("labelSelector"), labels_of(owner)
    added = [
        {"key": key, "operator": operator, "values": [labels[key]]}
        for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
        for key in term.get(field) or []
        if key in labels
    ]
    return None if selector is None else selector | {"matchExpressions": selector.get("matchExpressions", []) + added}
