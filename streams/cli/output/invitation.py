"""What `demo --keep` prints once its cluster runs: the page's address, and commands that can be pasted as they are."""

import json
import shlex
import shutil
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

from streams.demo.playground import Playground
from streams.kafka.topics import Topics

_HELLO = {
    "kind": "Pod",
    "metadata": {"name": "hello"},
    "spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "1"}}}]},
}


def invite(console: Console, playground: Playground, default_port: int) -> None:
    console.print("\nA simulated cluster is running. Four teams share its 96 GPUs, and work waits.\n")
    console.print(Text.assemble("Open its page: ", (f"http://{playground.worker_address}/", "bold cyan")))
    console.print("\nOr try these in another terminal, in this folder:")
    for purpose, commands in _things_to_try(playground, default_port).items():
        console.print(f"\n  # {purpose}", style="dim", soft_wrap=True)
        for command in commands:
            console.print(f"  {command}", style="bold", soft_wrap=True)  # a line break would split it when pasted
    console.print("\nCtrl-C stops everything, and removes its data.")


def _things_to_try(playground: Playground, default_port: int) -> dict[str, list[str]]:
    moorline, broker = _own_command(), f"--broker {playground.broker_address}"
    worker = "" if playground.worker_address.endswith(f":{default_port}") else f" --worker {playground.worker_address}"
    if playground.console_producer:
        means = "Kafka's console producer"
        producer = shlex.join([*playground.console_producer, "--topic", Topics().named("pods")])
    else:
        means, producer = "produce", f"{moorline} produce {broker} -"
    hello = shlex.quote(json.dumps(_HELLO, separators=(",", ":")))
    return {
        "How is the cluster doing?": [f"{moorline} status{worker}"],
        "What has waited longest, and why?": [
            f"{moorline} get pending{worker}",
            f"{moorline} why default/stalled-0{worker}",
        ],
        "Who is borrowing from whom?": [f"{moorline} get quotas{worker}"],
        f"Send a pod of your own with {means}, and see where it went.": [
            f"echo {hello} |\n    {producer}",
            f"{moorline} why default/hello{worker}",
        ],
        "Follow the evictions, until Ctrl-C.": [f"{moorline} tail {broker} --kind Eviction --from-beginning"],
    }


def _own_command() -> str:
    """How the user can start this program again. `./run` starts it from a virtual environment that is on no PATH."""
    program = Path(sys.argv[0]).absolute()
    if program.name != "moorline":
        return shlex.join([sys.executable, "-m", "streams"])
    if program == Path(".venv/bin/moorline").absolute() and Path("run").is_file():
        return "./run"
    return "moorline" if shutil.which("moorline") == str(program) else shlex.quote(str(program))
