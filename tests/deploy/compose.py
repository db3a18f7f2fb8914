import json

from tests.deploy.programs import ROOT, Container, outside_container, run


def services():
    """As Compose itself reads them."""
    return json.loads(run("docker-compose", "--file", ROOT / "docker-compose.yml", "config", "--format=json"))[
        "services"
    ]


def mounts_of(service):
    return {volume["target"]: volume["source"] for volume in service.get("volumes", [])}


def start_service(name, broker, prefix, folder):
    service = services()[name]
    arguments = [outside_container(each, mounts_of(service)) for each in service["command"]]
    variables = {**service["environment"], "MOORLINE_BROKER": broker.address, "MOORLINE_PREFIX": prefix}
    return Container(arguments, variables, folder / f"compose-{name}.log")
