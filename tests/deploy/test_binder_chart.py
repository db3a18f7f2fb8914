"""The chart gives the binder what its pre-bind steps and its status writes need."""

import re

import pytest

from streams.kube.binder.claims.step import ClaimStep
from streams.kube.binder.pods import BindingAnnotations
from streams.kube.binder.statuses.kinds import WRITTEN_KINDS
from streams.kube.binder.volumes.step import VolumeStep
from streams.model.kinds.registry import KINDS
from tests.deploy import chart
from tests.deploy.programs import ROOT, run
from tests.deploy.test_rbac import granted_to


def test_the_binder_has_every_permission_that_it_reviews_and_no_other_on_storage_or_devices():
    writers = VolumeStep, ClaimStep, BindingAnnotations
    needed = {(each.group, each.resource, each.verb) for writer in writers for each in writer.permissions}
    granted = granted_to("binder")

    assert needed <= granted
    assert {each for each in granted if each[1].startswith("persistentvolume")} <= needed
    for_later_kubernetes = {("resource.k8s.io", "resourceclaims/binding", "patch")}
    assert {each for each in granted if each[0] == "resource.k8s.io"} - needed == for_later_kubernetes


@pytest.mark.parametrize(("value", "seconds"), [("45", 45), ("null", 600)])
def test_the_volume_timeout_reaches_the_binder_even_with_the_values_of_an_older_chart(value, seconds):
    objects = chart.render(f"binder.volumeTimeoutSeconds={value}")

    assert f"--volume-timeout={seconds}" in chart.pod_of(objects, "binder")["spec"]["containers"][0]["args"]


def test_only_write_status_gives_the_flag_and_the_right_to_patch_those_kinds():
    def arguments(*values):
        return chart.pod_of(chart.render(*values), "binder")["spec"]["containers"][0]["args"]

    needed = {
        (group, KINDS[kind].plural + subresource, verb)
        for group, kind in WRITTEN_KINDS
        for subresource in ("", "/status")
        for verb in ("get", "patch")
    }

    assert granted_to("binder", "binder.writeStatus=true") - granted_to("binder") == needed
    assert set(arguments("binder.writeStatus=true")) - set(arguments()) == {"--write-status"}


def test_the_manuals_values_for_volcanos_users_have_the_binder_serve_that_name_and_write_statuses():
    values = re.search(r"```yaml\n(binder:.*?)```", (ROOT / "docs/migrating.md").read_text(), re.DOTALL)[1]

    rendered = run("helm", "template", *chart.helm_arguments(*chart.REQUIRED), "--values=-", stdin=values)

    arguments = chart.pod_of(chart.by_kind_and_name(rendered), "binder")["spec"]["containers"][0]["args"]
    assert {"--write-status", "--scheduler-name=moorline", "--scheduler-name=volcano"} <= set(arguments)
