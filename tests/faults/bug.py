"""Plants a bug that a legal input sets off: a plugin raises in the hook that the node `cursed` names in a label.

python -m tests.faults.bug COMMAND ...    runs `moorline COMMAND ...` with it
"""

from streams.demo import manifests

HOST = "Coscheduling"
HOOKS = ("on_time", "before_cycle", "after_cycle", "take_news", "take_woken")
PROGRAM = ("-m", "tests.faults.bug")


def cursed_node(hook):
    return manifests.node("cursed", labels={"hook": hook}, unschedulable=True)


def faulty_hooks(plugin_type):
    def faulty(hook, sound):
        def method(plugin, *arguments):
            cursed = plugin.cluster.objects["Node"].get("cursed")
            if cursed and cursed.labels["hook"] == hook:
                raise RuntimeError(f"a bug in {hook}")
            return sound(plugin, *arguments)

        return method

    return {hook: faulty(hook, getattr(plugin_type, hook)) for hook in (*HOOKS, "after_restore")}


def planted(plugin_types):
    """A copy of the list, for an engine in the tests' own process."""
    return [type(each.__name__, (each,), faulty_hooks(each)) if each.name == HOST else each for each in plugin_types]


def plant():
    from streams.plugins.registry import PLUGINS

    (host,) = (each for each in PLUGINS if each.name == HOST)
    for hook, method in faulty_hooks(host).items():
        setattr(host, hook, method)


if __name__ == "__main__":
    from streams.cli.main import main

    plant()
    main()
