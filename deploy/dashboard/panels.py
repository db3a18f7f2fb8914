"""The dashboard's four kinds of panel, each with one look. A row is 24 wide."""

from collections.abc import Mapping
from string import ascii_uppercase
from typing import NamedTuple, TypeVar

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models import common as looks
from grafana_foundation_sdk.models.dashboard import FieldColorModeId, Threshold, ThresholdsMode

DATASOURCE = looks.DataSourceRef(type_val="prometheus", uid="${datasource}")

Panel = stat.Panel | timeseries.Panel | bargauge.Panel
Colors = Mapping[float | None, str]  # by the value from which each applies; None is the lowest

_AnyPanel = TypeVar("_AnyPanel", stat.Panel, timeseries.Panel, bargauge.Panel)
_ColoredPanel = TypeVar("_ColoredPanel", stat.Panel, bargauge.Panel)
_NEUTRAL: Colors = {None: "blue"}


class Row(NamedTuple):
    title: str
    panels: list[Panel]
    collapsed: bool = False


def figure(title: str, description: str, query: str, colors: Colors = _NEUTRAL) -> stat.Panel:
    """One number."""
    return (
        _with_colors(_described(stat.Panel(), title, description), colors)
        .span(4)
        .height(4)
        .with_target(_target("A", query, title).instant())
        .color_mode(looks.BigValueColorMode.VALUE)
        .graph_mode(looks.BigValueGraphMode.NONE)
        .text_mode(looks.BigValueTextMode.VALUE)
    )


def names(title: str, description: str, query: str, legend: str) -> stat.Panel:
    """The labels of series whose value says nothing."""
    panel = figure(title, description, query).targets([_target("A", query, legend).instant()])
    return panel.text_mode(looks.BigValueTextMode.NAME)


def lines(title: str, description: str, queries: Mapping[str, str], *, stacked: bool = False) -> timeseries.Panel:
    """Values over time. `queries` are by legend."""
    targets = zip(ascii_uppercase, queries.items(), strict=False)
    legend = common.VizLegendOptions().display_mode(looks.LegendDisplayMode.LIST).show_legend(True)
    return (
        _described(timeseries.Panel(), title, description)
        .targets([_target(letter, query, name).range() for letter, (name, query) in targets])
        .min(0)
        .color_scheme(dashboard.FieldColor().mode(FieldColorModeId.PALETTE_CLASSIC))
        .fill_opacity(30 if stacked else 8)
        .show_points(looks.VisibilityMode.NEVER)
        .stacking(common.StackingConfig().mode(looks.StackingMode.NORMAL if stacked else looks.StackingMode.NONE))
        .legend(legend.placement(looks.LegendPlacement.BOTTOM))
        .tooltip(common.VizTooltipOptions().mode(looks.TooltipDisplayMode.MULTI).sort(looks.SortOrder.DESCENDING))
    )


def ranking(title: str, description: str, label: str, query: str, colors: Colors = _NEUTRAL) -> bargauge.Panel:
    """The highest values now, as bars that are named by one label."""
    return (
        _with_colors(_described(bargauge.Panel(), title, description), colors)
        .with_target(_target("A", f"sort_desc(topk($top, {query}))", "{{" + label + "}}").instant())
        .min(0)
        .no_value("none")
        .display_name("${__field.labels." + label + "}")
        .orientation(looks.VizOrientation.HORIZONTAL)
        .display_mode(looks.BarGaugeDisplayMode.BASIC)
        .name_placement(looks.BarGaugeNamePlacement.LEFT)
    )


def _described(panel: _AnyPanel, title: str, description: str) -> _AnyPanel:
    return panel.title(title).description(description).datasource(DATASOURCE).unit("short").span(8).height(8)


def _with_colors(panel: _ColoredPanel, colors: Colors) -> _ColoredPanel:
    steps = [Threshold(value, color) for value, color in colors.items()]
    return (
        panel.thresholds(dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps))
        .color_scheme(dashboard.FieldColor().mode(FieldColorModeId.THRESHOLDS))
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]).values(False))
    )


def _target(letter: str, query: str, legend: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(letter).expr(query).legend_format(legend)
