"""Pieces of PromQL. Each selects the cluster that is chosen at the top of the dashboard."""

CLUSTER = 'cluster="$cluster"'


def series(name: str, *matchers: str) -> str:
    # kube-scheduler and koord-scheduler serve series of the same names.
    job = ['job="moorline-worker"'] if name.startswith("scheduler_") else []
    return f"{name}{{{', '.join([CLUSTER, *job, *matchers])}}}"


def highest(name: str) -> str:
    return f"max({series(name)})"


def sum_by(labels: str, name: str, *matchers: str) -> str:
    return f"sum by ({labels}) ({series(name, *matchers)})"


def max_by(labels: str, name: str, *matchers: str) -> str:
    return f"max by ({labels}) ({series(name, *matchers)})"


def rate_by(labels: str, name: str, *matchers: str) -> str:
    return f"sum by ({labels}) (rate({series(name, *matchers)}[$__rate_interval]))"


def increase(window: str, name: str, *matchers: str) -> str:
    return f"sum(increase({series(name, *matchers)}[{window}]))"


def quantiles(histogram: str) -> dict[str, str]:
    """By legend."""
    buckets = rate_by("le", f"{histogram}_bucket")
    return {"median": f"histogram_quantile(0.5, {buckets})", "99th percentile": f"histogram_quantile(0.99, {buckets})"}


def quota_amount(field: str, *matchers: str) -> str:
    return series("scheduler_elastic_quota_status", *matchers, f'field="{field}"')


def by_quota(field: str) -> str:
    """Of the chosen resource."""
    amount = quota_amount(field, 'resource="$resource"')
    return f"max by (name) ({amount})"
