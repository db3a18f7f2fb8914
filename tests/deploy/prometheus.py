"""A real Prometheus with the alert rules, and the dashboard's queries as Grafana would send them."""

import json
import math
import re
import time
from urllib.parse import urlencode

import yaml

from streams.demo.processes import LOOPBACK, Server, free_ports
from tests.deploy.chart import CHART
from tests.deploy.programs import ROOT, fetch
from tests.kube.fixtures import find_binary

ALERTS = CHART / "files" / "alerts.yaml"
DASHBOARD = CHART / "files" / "dashboard.json"


def alert_rules():
    return [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]


def panels():
    outer = json.loads(DASHBOARD.read_text())["panels"]
    return [panel for each in outer for panel in each.get("panels", [each])]


class Prometheus(Server):
    """Has the compose file's settings, but is quicker, and its alerts do not wait.

    `targets` holds an address and its labels for each target.
    """

    def __init__(self, targets, folder):
        self.http = f"{LOOPBACK}:{free_ports(1)[0]}"
        config = yaml.safe_load((ROOT / "deploy" / "compose" / "prometheus.yaml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["scrape_configs"][0]["static_configs"] = [{"targets": [at], "labels": labels} for at, labels in targets]
        (folder / "prometheus.yaml").write_text(yaml.safe_dump(config))
        (folder / config["rule_files"][0]).write_text(re.sub(r"for: \d+m", "for: 0s", ALERTS.read_text()))
        flags = [f"--config.file={folder / 'prometheus.yaml'}", f"--storage.tsdb.path={folder / 'data'}"]
        super().__init__(
            [find_binary("prometheus"), *flags, f"--web.listen-address={self.http}"], folder / "prometheus.log"
        )

    def __enter__(self):
        self.wait_until(lambda: fetch(self.http, "/-/ready"))
        return self

    def api(self, route, **parameters):
        return json.loads(fetch(self.http, f"/api/v1/{route}?{urlencode(parameters)}"))["data"]

    def firing(self):
        return [alert for alert in self.api("alerts")["alerts"] if alert["state"] == "firing"]

    def variables(self, cluster):
        """What Grafana selects once a cluster is chosen: each variable's first option."""
        chosen = {"__rate_interval": "1m"}
        for variable in json.loads(DASHBOARD.read_text())["templating"]["list"]:
            if variable["type"] == "custom":
                chosen[variable["name"]] = variable["current"]["value"]
            elif variable["type"] == "query":
                selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
                options = self.api(f"label/{label}/values", **{"match[]": _expand(selector, chosen)})
                wanted = [each for each in options if variable["name"] != "cluster" or each == cluster]
                chosen[variable["name"]] = min(wanted, default="")
        return chosen

    def draw(self, target, variables):
        """The newest value of each series that a panel's query gives, by its name in the legend."""
        query, now = _expand(target["expr"], variables), time.time()
        if target["instant"]:
            series = [(each["metric"], each["value"]) for each in self.api("query", query=query)["result"]]
        else:
            result = self.api("query_range", query=query, start=now - 30, end=now, step=1)["result"]
            series = [(each["metric"], each["values"][-1]) for each in result]
        drawn = {_legend(target, labels): float(value) for labels, (_, value) in series}
        return {name: value for name, value in drawn.items() if not math.isnan(value)}


def _expand(query, variables):
    return re.sub(r"\$(\w+)", lambda match: variables[match[1]], query)


def _legend(target, labels):
    return re.sub(r"{{(\w+)}}", lambda match: labels[match[1]], target["legendFormat"])
