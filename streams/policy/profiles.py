"""Reads `profiles`: which plugins run at each extension point, with what weights and arguments."""

from typing import NamedTuple

from streams.engine.state.policy import Profile
from streams.plugins.shared.arguments import INT32_MAX, Field, Findings, refuse_repeats
from streams.policy.catalog import ALIASES, BUILT_IN, CATALOG

_DEFAULT_SCHEDULER = "default-scheduler"
_EVERY_PLUGIN = "*"
_POINTS = (
    "multiPoint",
    "preEnqueue",
    "queueSort",
    "preFilter",
    "filter",
    "postFilter",
    "preScore",
    "score",
    "reserve",
    "permit",
    "preBind",
    "bind",
    "postBind",
)

# The first mention of each plugin that Moorline lacks, by its name.
_Lacking = dict[str, Field]


class _Switches(NamedTuple):
    """What one extension point says."""

    enabled: dict[str, int]  # each with its weight
    disabled: frozenset[str]

    def says_on(self, name: str, otherwise: bool) -> bool:
        if name in self.enabled:
            return True
        return otherwise and self.disabled.isdisjoint((name, _EVERY_PLUGIN))


def read_profiles(field: Field) -> tuple[Profile, ...]:
    items = field.items() or [Field(None, Findings())]
    names = [item["schedulerName"] for item in items]
    for name in names:
        if name.given or len(items) > 1:
            name.required()
    refuse_repeats((name.text(), name) for name in names)

    lacking: _Lacking = {}
    profiles = tuple(_read_profile(item, lacking) for item in items)
    for plugin, mention in lacking.items():
        mention.warn(f"Moorline has no plugin {plugin}; skipped")
    return profiles


def _read_profile(profile: Field, lacking: _Lacking) -> Profile:
    profile.ignore("percentageOfNodesToScore")
    points = {point: _read_switches(profile["plugins"][point], lacking) for point in _POINTS}
    everywhere = points["multiPoint"]

    def on_at(point: str) -> frozenset[str]:
        return frozenset(
            name
            for name, listing in CATALOG.items()
            if not listing.is_opt_in
            and (listing.is_always_on or points[point].says_on(name, everywhere.says_on(name, True)))
        )

    scorers = on_at("score")
    given_weights = everywhere.enabled | points["score"].enabled
    return Profile(
        name=profile["schedulerName"].text(_DEFAULT_SCHEDULER),
        pre_filters=on_at("preFilter"),
        filters=on_at("filter"),
        post_filters=on_at("postFilter"),
        weights={
            name: given_weights.get(name, listing.default_weight)
            for name, listing in CATALOG.items()
            if name in scorers and listing.default_weight is not None
        },
        args=_read_plugin_config(profile["pluginConfig"], lacking),
        opted_in=_read_opted_in(profile, everywhere),
    )


def _read_opted_in(profile: Field, everywhere: _Switches) -> frozenset[str]:
    off = {name for name, listing in CATALOG.items() if listing.is_opt_in and name not in everywhere.enabled}
    enabled = (item for point in _POINTS for item in profile["plugins"][point]["enabled"].items())
    for mention in (*enabled, *profile["pluginConfig"].items()):
        if (name := mention["name"].text()) in off:
            mention.warn(f"{name} stays off until plugins.multiPoint.enabled names it")
    return frozenset(name for name, listing in CATALOG.items() if listing.is_opt_in) - off


def _read_switches(point: Field, lacking: _Lacking) -> _Switches:
    enabled = [(_read_name(item, lacking), item) for item in point["enabled"].items()]
    disabled = [(_read_name(item, lacking, _EVERY_PLUGIN), item) for item in point["disabled"].items()]
    refuse_repeats(enabled)
    for _, item in disabled:
        _read_weight(item)
    return _Switches({name: _read_weight(item) for name, item in enabled}, frozenset(name for name, _ in disabled))


def _read_name(item: Field, lacking: _Lacking, *also_known: str) -> str:
    name = item["name"].required().text()
    name = ALIASES.get(name, name)
    if name and name not in (*CATALOG, *BUILT_IN, *also_known):
        lacking.setdefault(name, item)
    return name


def _read_weight(item: Field) -> int:
    # As in kube-scheduler, naming a plugin without a weight replaces its default weight with 1.
    return item["weight"].integer(least=0, most=INT32_MAX) or 1


def _read_plugin_config(field: Field, lacking: _Lacking) -> dict[str, object]:
    args = {name: listing.read_args(Field(None, Findings())) for name, listing in CATALOG.items() if listing.read_args}
    entries = [(_read_name(item, lacking), item) for item in field.items()]
    refuse_repeats(entries)
    for name, item in entries:
        if name not in CATALOG:
            item.ignore("args")
            continue
        item["args"].ignore("apiVersion")
        item["args"]["kind"].choice(sorted({f"{name}Args", f"{item['name'].text()}Args"}), "")
        if read_args := CATALOG[name].read_args:
            args[name] = read_args(item["args"])
    return args
