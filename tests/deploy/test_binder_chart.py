"""The chart gives the binder what its pre-bind steps need."""

import pytest

from streams.kube.binder.volumes.step import VolumeStep
from tests.deploy import chart
from tests.deploy.test_rbac import granted_to


def test_the_binder_has_every_permission_that_it_reviews_and_no_other_on_storage():
    needed = {(each.group, each.resource, each.verb) for each in VolumeStep.permissions}
    granted = granted_to("binder")

    assert needed <= granted
    assert {each for each in granted if each[1].startswith("persistentvolume")} <= needed


@pytest.mark.parametrize(("value", "seconds"), [("45", 45), ("null", 600)])
def test_the_volume_timeout_reaches_the_binder_even_with_the_values_of_an_older_chart(value, seconds):
    objects = chart.render(f"binder.volumeTimeoutSeconds={value}")

    assert f"--volume-timeout={seconds}" in chart.pod_of(objects, "binder")["spec"]["containers"][0]["args"]
