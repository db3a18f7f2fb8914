"""What users call things stays text in a worker's metrics, log and tables."""

from prometheus_client.parser import text_string_to_metric_families

from streams.demo.manifests import QUOTA_NAME, hyper_node, node, node_metric, pod, quota
from tests.pipeline.installation import eventually

ODD = 'a"b\\c %s %(d)s {0} é\x1b[2J\r\nFORGED 1\u2028'


def test_odd_names_forge_no_line_and_survive_a_restart(installation):
    installation.create_topics()
    room = {"cpu": "2", ODD: "1"}
    events = [
        node(ODD, resources={ODD: "1"}),
        node_metric(ODD, 0, "1"),
        quota(ODD, room, room),
        hyper_node(ODD, 2, [ODD]),  # its own member, which the log must speak of
        pod(ODD, labels={QUOTA_NAME: ODD}, resources={ODD: "1"}),
    ]
    installation.send("pods", *events, cluster=ODD)
    worker = installation.worker()
    assert installation.wait_for(ODD, ODD, "Scheduled")["node"] == ODD

    text = eventually(lambda: "scheduler_elastic_quota_spec{" in (scraped := worker.scrape()) and scraped)
    samples = [each for family in text_string_to_metric_families(text) for each in family.samples]
    assert {label for each in samples for label, value in each.labels.items() if value == ODD} >= {
        "cluster",
        "name",
        "resource",
    }
    assert not any("FORGED" in each.name for each in samples)
    log = eventually(lambda: "HyperNode" in worker.log() and worker.log())
    assert all(line.isprintable() and line[:4].isdigit() for line in log.splitlines())

    worker.stop()
    worker.start()
    installation.send("pods", pod("second", resources={ODD: "1"}), cluster=ODD)
    assert f"Insufficient {ODD}" in installation.wait_for(ODD, "second", "Unschedulable")["message"]
