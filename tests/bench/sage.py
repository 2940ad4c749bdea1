"""gtrain beside DGL on one thread: CPU seconds an epoch, and peak memory.

Run it with a Python that has DGL, on an idle machine; graphshard-mhaug(7) says how.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from common import environment, events, peer_environment, run, run_peer

WORKLOAD = "--nodes 500000 --edges 10000000 --features 100 --classes 47 --train 40000"
NETWORKS = {
    "default": "--num-layers 2 --num-hidden 16 --fan-out 10,25",
    "wide": "--num-layers 3 --num-hidden 256 --fan-out 5,10,15",
}


def ours(scratch: Path, arguments: list[object]) -> dict[str, Any]:
    log = scratch / "log.jsonl"
    run(["gtrain", "-q", *arguments, "--log", log, "-o", scratch / "model.shard"], environment())
    start = events(log, "start")[0]
    return {
        "epochs": events(log, "epoch"),
        "peak_rss_bytes": events(log, "end")[0]["peak_rss_bytes"][0],
        "about": f"gtrain, {start['isa']} kernels, OpenBLAS {start['blas']}",
    }


def seconds(result: dict[str, Any]) -> float:
    """The first epoch warms up."""
    return median(float(epoch["cpu_seconds"]) for epoch in result["epochs"][1:])


def show(result: dict[str, Any], remark: str = "") -> None:
    last = result["epochs"][-1]
    print(
        f"{seconds(result):7.3f} s {result['peak_rss_bytes'] / 1e6:6.0f} MB"
        f"  loss {last['loss']:.3f}  {last['inputs']} input rows  {result['about']}{remark}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", choices=NETWORKS, default="default")
    parser.add_argument("--rounds", type=int, default=3, help="turns of each side")
    parser.add_argument("--epochs", type=int, default=4, help="in each turn; at least 2")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        graph = scratch / "g.shard"
        run(["gsynth", "graph", *WORKLOAD.split(), "-o", graph], environment())
        arguments = [graph, "--num-epochs", args.epochs, *NETWORKS[args.network].split()]

        # DGL is judged by its faster malloc setting for time, and by its leaner for memory.
        lean = run_peer("dgl_sage.py", arguments, peer_environment(scratch, tuned=False))
        show(lean, ", stock malloc")
        speed, memory = [], []
        for _ in range(args.rounds):
            show(peer := run_peer("dgl_sage.py", arguments, peer_environment(scratch)))
            show(own := ours(scratch, arguments))
            speed.append(min(seconds(peer), seconds(lean)) / seconds(own))
            least = min(peer["peak_rss_bytes"], lean["peak_rss_bytes"])
            memory.append(own["peak_rss_bytes"] / least)
    print(
        f"gtrain is {median(speed):.1f} times as fast as DGL"
        f" ({min(speed):.1f} to {max(speed):.1f}), in {median(memory):.2f} of its memory"
    )


if __name__ == "__main__":
    main()
