from tests.twins.objects import dig, lasting_containers
from tests.twins.rejection import Rejection

NAME = "NodePorts"
ANY_ADDRESS = "0.0.0.0"


def reject(world, pod, node, args):
    if any(clash(pod.json, other.json) for other in world.pods_on(node)):
        return Rejection(["node(s) didn't have free ports for the requested pod ports"], resolvable=True)
    return None


def clash(pod, other):
    return any(
        port == other_port and (address == other_address or ANY_ADDRESS in (address, other_address))
        for port, address in host_ports(pod)
        for other_port, other_address in host_ports(other)
    )


def host_ports(pod):
    for container in lasting_containers(pod):
        for port in container.get("ports") or []:
            number = port.get("hostPort") or (port["containerPort"] if dig(pod, "spec", "hostNetwork") else 0)
            if number > 0:
                yield (number, port.get("protocol") or "TCP"), port.get("hostIP") or ANY_ADDRESS
