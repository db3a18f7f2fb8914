"""Shadow workers and live ones never share a group."""

from streams.demo.manifests import bound_to, node, pod
from streams.demo.worker import WorkerProcess
from tests.pipeline.installation import PARTITIONS, eventually
from tests.pipeline.test_first_release import release  # noqa: F401
from tests.pipeline.test_refusals import only_line, run_worker

REFUSAL = "has live workers, and a --shadow worker would stop placement"


def modes(installation):
    """Of the policies in the journal, in order."""
    policies = [each.value for each in installation.read("journal") if b'"POLICY"' in each.value]
    return ["shadow" if b'"shadow":true' in policy else "live" for policy in policies]


def test_from_shadow_to_live_and_back(installation):
    shadow = installation.worker("--shadow").wait_ready()
    installation.send("pods", node("n1"), pod("web"))
    eventually(lambda: modes(installation))

    # A live worker may start beside a shadow one, which gives way.
    live = installation.worker()
    assert eventually(shadow.exit_status) == 2
    assert REFUSAL in shadow.log()
    installation.wait_for("default", "web", "Scheduled")

    # The other way round is refused, before the group has heard of it.
    refused = run_worker(installation, flags=["--shadow"])
    assert REFUSAL in only_line(refused) and b"joining group" not in refused.stderr
    assert modes(installation) == ["shadow", "live"]

    live.stop()
    installation.worker("--shadow")
    eventually(lambda: modes(installation) == ["shadow", "live", "shadow"])
    installation.send("pods", pod("theirs"), bound_to("n1", pod("theirs")))
    assert eventually(lambda: installation.records("shadow", "default"))[0]["actual"] == "n1"


def test_the_first_releases_workers_are_judged_by_their_stored_policy(installation, release):  # noqa: F811
    def old_worker(*flags):
        worker = WorkerProcess(installation.address, installation.prefix, "--partitions", str(PARTITIONS), *flags)
        return installation.enter_context(release.running(worker)).wait_ready()

    def stored_mode_is(shadow):
        policies = [row.value for row in installation.read("scheduler-progress-changelog") if b"/policy" in row.key]
        return policies and (b'"shadow":true' in policies[-1]) == shadow

    live = old_worker()
    installation.send("pods", node("n1"))
    eventually(lambda: stored_mode_is(shadow=False))
    successor = installation.worker("--shadow", "--session-timeout", 30)
    eventually(lambda: "waiting for the live workers to leave" in successor.log())
    successor.kill()
    live.stop()

    old_worker("--shadow")
    eventually(lambda: stored_mode_is(shadow=True))
    successor = installation.worker("--shadow").wait_ready()
    assert "waiting for the live workers" not in successor.log()
