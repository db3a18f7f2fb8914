"""Has a real API server's priority and fairness answer 429 to chosen requests of one service account."""

import http.client
import itertools
import json
import ssl
import uuid
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

from tests.kube.installation import until

_FLOW_CONTROL = "/apis/flowcontrol.apiserver.k8s.io/v1"
_REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"  # which every account may create
# Every throttle's schema matches the reviews. The newest must win them, or it could not take its own seat.
_PRECEDENCES = itertools.count(200, -1)


class Throttle(ExitStack):
    """A priority level with one seat and no queue. A request whose body never comes takes the seat, for a minute."""

    def __init__(self, plane, account):
        super().__init__()
        self._plane = plane
        self._account = account
        self._name = f"throttle-{uuid.uuid4().hex[:8]}"
        self._server = urlsplit(json.loads(plane.kubeconfig.read_text())["clusters"][0]["cluster"]["server"])
        answer = plane.call("POST", f"/api/v1/namespaces/default/serviceaccounts/{account}/token", {"spec": {}})
        self._headers = {"Authorization": f"Bearer {json.loads(answer)['status']['token']}"}

    def start(self, verbs, resources):
        """Lasts until `close`."""
        limited = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
        level_uid = self._create("prioritylevelconfigurations", {"type": "Limited", "limited": limited})
        everywhere = {"apiGroups": ["*"], "namespaces": ["*"], "clusterScope": True}
        rule = {
            "subjects": [{"kind": "ServiceAccount", "serviceAccount": {"namespace": "default", "name": self._account}}],
            "resourceRules": [
                {"verbs": verbs, "resources": resources, **everywhere},
                {"verbs": ["create"], "resources": ["selfsubjectreviews"], **everywhere},
            ],
        }
        schema = {"priorityLevelConfiguration": {"name": self._name}, "matchingPrecedence": next(_PRECEDENCES)}
        self._create("flowschemas", schema | {"rules": [rule]})
        until(lambda: self._ask().headers["X-Kubernetes-PF-PriorityLevel-UID"] == level_uid)
        until(self._take_seat)
        return self

    def _create(self, plural, spec):
        answer = self._plane.call("POST", f"{_FLOW_CONTROL}/{plural}", {"metadata": {"name": self._name}, "spec": spec})
        self.callback(self._plane.call, "DELETE", f"{_FLOW_CONTROL}/{plural}/{self._name}")
        return json.loads(answer)["metadata"]["uid"]

    def _connect(self):
        context = ssl.create_default_context(cafile=self._plane.certificate)
        return closing(http.client.HTTPSConnection(self._server.hostname, self._server.port, context=context))

    def _ask(self):
        with self._connect() as connection:
            connection.request("POST", _REVIEWS, "{}", self._headers)
            return connection.getresponse()

    def _take_seat(self):
        self.enter_context(self._connect()).request("POST", _REVIEWS, None, self._headers | {"Content-Length": "2"})
        return self._ask().status == 429
