"""A real API server, for the tests of any folder: `from tests.kube.fixtures import api_server`."""

import json
import os
import shutil
import warnings
from contextlib import contextmanager
from pathlib import Path

import pytest

from streams.demo.control_plane import control_plane
from streams.demo.processes import Server, free_ports


def find_binary(name):
    """In KUBEBUILDER_ASSETS, or else on PATH. CI must not pass by leaving these tests out."""
    found = shutil.which(name, path=os.environ.get("KUBEBUILDER_ASSETS")) or shutil.which(name)
    if found:
        return Path(found)
    reason = f"{name} is neither in KUBEBUILDER_ASSETS nor on PATH"
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    warnings.warn(f"TESTS ON A REAL API SERVER ARE SKIPPED: {reason}", stacklevel=2)
    return pytest.skip(reason)


def rbac_control_plane(tmp_path_factory, more_flags=None):
    binaries = tmp_path_factory.mktemp("binaries")
    for name in ("etcd", "kube-apiserver"):
        (binaries / name).symlink_to(find_binary(name))
    flags = {"authorization-mode": "RBAC", "enable-priority-and-fairness": "true"}
    return control_plane(binaries, flags | (more_flags or {}))


@pytest.fixture(scope="session")
def api_server(tmp_path_factory):
    """A ControlPlane with RBAC and priority and fairness on. Its `call` and its `kubeconfig` are an administrator's."""
    with rbac_control_plane(tmp_path_factory) as plane:
        yield plane


@contextmanager
def kube_scheduler(plane):
    config = plane.folder / "scheduler.json"
    settings = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(plane.kubeconfig), "qps": 5000, "burst": 5000},
        "leaderElection": {"leaderElect": False},
    }
    config.write_text(json.dumps(settings))
    flags = plane.serving_flags(free_ports(1)[0]) | {"config": config}
    command = [str(find_binary("kube-scheduler")), *(f"--{name}={value}" for name, value in flags.items())]
    with Server(command, plane.folder / "kube-scheduler.log"):
        yield


def kube_controller_manager(plane, *controllers):
    """A context manager. It runs only these controllers."""
    flags = {
        "kubeconfig": plane.kubeconfig,
        "secure-port": 0,
        "leader-elect": "false",
        "controllers": ",".join(f"{name}-controller" for name in controllers),
        "pvclaimbinder-sync-period": "1s",  # after a write that crossed another, it waits for this
    }
    command = [find_binary("kube-controller-manager"), *(f"--{name}={value}" for name, value in flags.items())]
    return Server(command, plane.folder / "kube-controller-manager.log")
