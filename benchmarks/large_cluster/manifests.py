"""A ReplicaSet's pod as an API server shows it, in about 4 KB. Most of that is nothing that a scheduler reads."""

import random
from functools import lru_cache

import orjson

from streams.demo.manifests import Json

_LONG_AGO = "2025-01-01T00:00:00Z"
_TOKEN = "kube-api-access-%(serial)05x"  # the API server gives each pod's a name of its own


def namespace_of(app: int) -> str:
    return f"team-{app % 50}"


@lru_cache(maxsize=4096)
def requests_of(app: int) -> tuple[int, int]:
    """Millicores and MiB."""
    draw = random.Random(app)
    return draw.randrange(100, 950, 50), draw.randrange(256, 2048, 64)


@lru_cache(maxsize=4096)
def template(app: int, *, running: bool, requests: tuple[int, int] | None = None) -> bytes:
    """For the `%` operator, which is many times quicker than encoding each pod.

    It takes `type`, `name`, `serial` and `version`; for a running pod also `node` and `time`.
    """
    cpu_milli, memory_mib = requests or requests_of(app)
    resources = {
        "requests": {"cpu": f"{cpu_milli}m", "memory": f"{memory_mib}Mi"},
        "limits": {"memory": f"{memory_mib}Mi"},
    }
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": _metadata(app),
        "spec": _spec(app, resources) | ({"nodeName": "%(node)s"} if running else {}),
        "status": _running(app, resources) if running else {"phase": "Pending", "qosClass": "Burstable"},
    }
    return orjson.dumps({"type": "%(type)s", "object": pod})


def _metadata(app: int) -> Json:
    owner = f"app-{app}-7c9d5b6f48"
    return {
        "name": "%(name)s",
        "generateName": f"{owner}-",
        "namespace": namespace_of(app),
        "uid": "5f0c1d52-93a7-4e1b-8c36-%(serial)012d",
        "resourceVersion": "%(version)d",
        "creationTimestamp": _LONG_AGO,
        "labels": {
            "app.kubernetes.io/name": f"app-{app}",
            "app.kubernetes.io/version": "1.24.3",
            "app.kubernetes.io/managed-by": "Helm",
            "pod-template-hash": "7c9d5b6f48",
            "team": namespace_of(app),
        },
        "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "9090", "checksum/config": "c4" * 32},
        "ownerReferences": [
            {
                "apiVersion": "apps/v1",
                "kind": "ReplicaSet",
                "name": owner,
                "uid": f"a81e77b0-25cd-4f09-b1d4-{app:012}",
                "controller": True,
                "blockOwnerDeletion": True,
            }
        ],
    }


def _spec(app: int, resources: Json) -> Json:
    probe = {"httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10, "timeoutSeconds": 1}
    container = {
        "name": "app",
        "image": _image(app),
        "imagePullPolicy": "IfNotPresent",
        "args": ["--config=/etc/app/config.yaml", "--log-format=json"],
        "env": [{"name": f"SETTING_{number}", "value": f"value-of-setting-{number}"} for number in range(10)],
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "resources": resources,
        "livenessProbe": probe,
        "readinessProbe": probe,
        "volumeMounts": [
            {"name": "config", "mountPath": "/etc/app"},
            {"name": _TOKEN, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": True},
        ],
    }
    token = [{"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}}, {"configMap": {"name": "root-ca"}}]
    return {
        "containers": [container],
        "volumes": [
            {"name": "config", "configMap": {"name": f"app-{app}", "defaultMode": 420}},
            {"name": _TOKEN, "projected": {"sources": token, "defaultMode": 420}},
        ],
        "tolerations": [
            {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
            for key in ("not-ready", "unreachable")
        ],
        "schedulerName": "default-scheduler",
        "priority": 0,
        "preemptionPolicy": "PreemptLowerPriority",
        "restartPolicy": "Always",
        "dnsPolicy": "ClusterFirst",
        "serviceAccountName": f"app-{app}",
        "terminationGracePeriodSeconds": 30,
    }


def _running(app: int, resources: Json) -> Json:
    conditions = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    container = {
        "name": "app",
        "image": _image(app),
        "imageID": f"{_image(app)}@sha256:{'9e' * 32}",
        "containerID": "containerd://%(version)064d",
        "ready": True,
        "started": True,
        "restartCount": 0,
        "state": {"running": {"startedAt": "%(time)s"}},
        "resources": resources,
        "allocatedResources": resources["requests"],
    }
    return {
        "phase": "Running",
        "qosClass": "Burstable",
        "startTime": "%(time)s",
        "hostIP": "10.0.12.34",
        "podIP": "10.128.56.78",
        "conditions": [
            {"type": name, "status": "True", "lastProbeTime": None, "lastTransitionTime": "%(time)s"}
            for name in conditions
        ],
        "containerStatuses": [container],
    }


def _image(app: int) -> str:
    return f"registry.example/{namespace_of(app)}/app-{app}:1.24.3"
