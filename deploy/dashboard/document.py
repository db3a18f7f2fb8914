"""The whole dashboard: its settings, its variables and its rows."""

from itertools import count
from pathlib import Path

from grafana_foundation_sdk.builders import dashboard as builders
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync, VariableOption, VariableRefresh, VariableSort

from deploy.dashboard.panels import DATASOURCE
from deploy.dashboard.queries import quota_amount
from deploy.dashboard.rows import rows

PATH = Path(__file__).parents[1] / "helm" / "moorline" / "files" / "dashboard.json"

_SCHEMA_VERSION = 39  # nothing here needs a later one, and Grafana migrates only upwards


def render() -> str:
    dashboard = (
        builders.Dashboard("Moorline")
        .uid("moorline")
        .tags(["moorline", "scheduler"])
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .refresh("30s")
        .time("now-30m", "now")
    )
    _add_variables(dashboard)
    _add_rows(dashboard)
    built = dashboard.build()
    built.schema_version = _SCHEMA_VERSION
    return JSONEncoder(indent=1, sort_keys=True).encode(built) + "\n"


def _add_variables(dashboard: builders.Dashboard) -> None:
    dashboard.with_variable(builders.DatasourceVariable("datasource").label("Data source").type("prometheus"))
    for name, title, series, label in (
        ("cluster", "Cluster", "moorline_nodes", "cluster"),
        ("quota", "Quota", quota_amount("used"), "name"),
        ("resource", "Quota resource", quota_amount("used", 'name="$quota"'), "resource"),
    ):
        dashboard.with_variable(
            builders.QueryVariable(name)
            .label(title)
            .datasource(DATASOURCE)
            .query(f"label_values({series}, {label})")
            .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
            .sort(VariableSort.ALPHABETICAL_ASC)
        )
    ten = VariableOption(text="10", value="10")
    dashboard.with_variable(builders.CustomVariable("top").label("Longest list").values("5,10,25,50").current(ten))


def _add_rows(dashboard: builders.Dashboard) -> None:
    """Grafana wants a collapsed row's panels inside it, and an open row's after it."""
    ids = count(1)
    for row in rows():
        header = builders.Row(row.title).id(next(ids))
        panels = [panel.id(next(ids)) for panel in row.panels]
        for panel in panels if row.collapsed else ():
            header.with_panel(panel)
        dashboard.with_row(header)
        for panel in () if row.collapsed else panels:
            dashboard.with_panel(panel)
