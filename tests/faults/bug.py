"""Plants a bug that a legal input sets off: a plugin raises in the hook that the node `cursed` names in a label.

python -m tests.faults.bug COMMAND ...    runs `moorline COMMAND ...` with it
"""

from streams.demo import manifests

HOOKS = ("on_time", "before_cycle", "after_cycle", "take_news", "take_woken")
PROGRAM = ("-m", "tests.faults.bug")


def cursed_node(hook):
    return manifests.node("cursed", labels={"hook": hook}, unschedulable=True)


def plant():
    from streams.plugins.coscheduling.plugin import Coscheduling

    def faulty(hook, sound):
        def method(plugin, *arguments):
            cursed = plugin.cluster.objects["Node"].get("cursed")
            if cursed and cursed.labels["hook"] == hook:
                raise RuntimeError(f"a bug in {hook}")
            return sound(plugin, *arguments)

        method.__name__ = hook
        return method

    for hook in (*HOOKS, "after_restore"):
        setattr(Coscheduling, hook, faulty(hook, getattr(Coscheduling, hook)))


if __name__ == "__main__":
    from streams.cli.main import main

    plant()
    main()
