"""Which of a kubeconfig's contexts is used. The tests with a running binder are in test_cluster.py."""

import asyncio
import json
import os

import pytest

from streams.kube.credentials import NoCredentials, load_credentials


def write_files(folder, *current_contexts):
    """Each file has one context, named a, b and so on. None stands for an empty file."""
    files = []
    for name, current in zip("abc", current_contexts, strict=False):
        kubeconfig = {
            "clusters": [{"name": name, "cluster": {"server": f"https://127.0.0.1/{name}"}}],
            "users": [{"name": name, "user": {"token": name}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": current,
        }
        (folder / name).write_text("" if current is None else json.dumps(kubeconfig))
        files.append(str(folder / name))
    return os.pathsep.join([str(folder / "missing"), *files])


@pytest.mark.parametrize(
    ("current_contexts", "flag", "used"),
    [
        (("a", "b"), None, "a"),
        (("b", "a"), None, "b"),
        (("a", ""), None, "a"),
        (("", "b", "c"), None, "b"),
        ((None, "b", "c"), None, "b"),
        (("a", "a"), "b", "b"),
        (("", ""), "b", "b"),
    ],
)
def test_the_flag_counts_first_and_then_the_first_file_with_a_current_context(tmp_path, current_contexts, flag, used):
    credentials = asyncio.run(load_credentials(write_files(tmp_path, *current_contexts), flag))
    assert (credentials.context, credentials.configuration.host) == (used, f"https://127.0.0.1/{used}")
    assert credentials.headers == {"Authorization": f"Bearer {used}"}


@pytest.mark.parametrize(
    ("current_contexts", "flag", "cause"),
    [
        (("", ""), None, "it has no current context; name one with --context"),
        (("gone", "b"), None, "it has no context 'gone'; it has 'a', 'b'"),
        (("a", "b"), "typo", "it has no context 'typo'; it has 'a', 'b'"),
        ((None,), "a", "it has no context 'a'; it has none"),
    ],
)
def test_no_other_context_stands_in_for_a_missing_one(tmp_path, current_contexts, flag, cause):
    with pytest.raises(NoCredentials, match=cause):
        asyncio.run(load_credentials(write_files(tmp_path, *current_contexts), flag))


def test_the_in_cluster_account_does_not_stand_in_for_a_named_context(tmp_path, monkeypatch):
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    with pytest.raises(NoCredentials, match="there is no kubeconfig at"):
        asyncio.run(load_credentials(None, "a"))
