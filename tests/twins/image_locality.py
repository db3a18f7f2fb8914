import math

from tests.twins.objects import containers, dig, init_containers
from tests.twins.units import MEBIBYTE

NAME = "ImageLocality"


def score(world, pod, nodes, args):
    images = [tagged(container.get("image", "")) for container in containers(pod.json) + init_containers(pod.json)]
    low, high = 23 * MEBIBYTE, 1000 * MEBIBYTE * len(images)
    sums = [sum(worth(world, image, node) for image in images) for node in nodes]
    return [100 * (min(max(value, low), high) - low) // (high - low) for value in sums]


def tagged(image):
    return image if ":" in image.split("/")[-1] else f"{image}:latest"


def worth(world, image, node):
    holders = [other for other in world.nodes.values() if size_on(other, image) is not None]
    return math.trunc((size_on(node, image) or 0) * (len(holders) / len(world.nodes)))


def size_on(node, image):
    listed = dig(node, "status", "images", default=[])
    return next((entry.get("sizeBytes", 0) for entry in listed if image in (entry.get("names") or [])), None)
