"""Large data from gsynth to geval: each tool's memory, the sizing formulas beside what is measured,
and how time grows. It needs 8 GB of memory and 12 GB in $TMPDIR."""

import json
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import sage
from common import MPIRUN, environment, events, ratio, run, usage
from sizing import GraphJob, TriplesJob

PRODUCTS = {"nodes": 2_400_000, "edges": 124_000_000, "train": 196_615}


def tool(*command: object) -> None:
    used = usage([*command, "-q"])
    words = " ".join(word.name if isinstance(word, Path) else str(word) for word in command)
    print(f"{used.ru_utime + used.ru_stime:5.0f} s {used.ru_maxrss * 1024 / 1e6:5.0f} MB  {words}")


def summary(shard: Path) -> Any:
    return json.loads(run(["gshow", "--json", shard], environment()))


def train(log: Path, ranks: int, *command: object) -> Any:
    launcher = [*MPIRUN, ranks] if ranks > 1 else []
    run([*launcher, *command, "-q", "--log", log, "-o", log.with_name("model")], environment())
    return events(log, "end")[0]


def products(scratch: Path, name: str, divisor: int) -> Path:
    sizes = [word for key, size in PRODUCTS.items() for word in (f"--{key}", size // divisor)]
    shape = ["--features", sage.FEATURES, "--classes", sage.CLASSES]
    tool("gsynth", "graph", *sizes, *shape, "--memory", "256M", "-o", scratch / name)
    return scratch / name


def partition(shard: Path, method: str) -> tuple[Path, Any]:
    parts = shard.with_suffix(f".{method}")
    tool("gpart", shard, "--num-parts", 4, "--part-method", method, "-o", parts)
    return parts, summary(parts)


def check(what: str, measured: float, formula: float) -> None:
    print(f"  {what}: {measured / 1e6:.2f} MB, by formula {formula / 1e6:.2f}", flush=True)


def graph_sizes(whole: Path) -> None:
    (parts, about), log = partition(whole, "stream"), whole.with_name("log")
    sizes = about["nodes"], about["edges"], about["features"], about["classes"]
    cut = 2 * about["edge_cut"] / about["edges"]
    print(f"  cut {cut:.3f}")
    for ranks in 1, 4:
        job = GraphJob(*sizes, ranks, cut * (ranks > 1))
        end = train(log, ranks, "gtrain", parts, "--num-hidden", 16, "--num-epochs", 20)
        check(f"gtrain on {ranks}, peak", max(end["peak_rss_bytes"]), job.memory())
    tool("geval", log.with_name("model"), parts, "-o", metrics := log.with_name("metrics"))
    print(f"  accuracy {json.loads(metrics.read_text())['accuracy']:.3f}")
    job.cache = 0  # which also keeps the ranks from sharing memory
    options = ["gtrain", parts, "--num-hidden", 16, "--cache-size", 0, "--num-epochs"]
    idle, busy = (train(log, 4, *options, n) for n in (0, 1))
    check("gtrain on 4 without a cache, peak", max(busy["peak_rss_bytes"]), job.memory())
    sent = max(busy["bytes_sent"]) - max(idle["bytes_sent"])  # less set-up and evaluation
    check("a step", sent / len(events(log, "step")), job.traffic())


def triples_sizes(scratch: Path) -> None:
    shard, log, steps = scratch / "triples", scratch / "log", 400
    tool("gsynth", "triples", "--entities", 5_000_000, "--triples", 10_000_000, "-o", shard)
    parts, about = partition(shard, "random")
    options = ["kgtrain", parts, "--hidden-dim", 128, "--negatives", "local"]
    options += ["--batch-size", 1000, "--max-step"]
    for ranks in 1, 4:
        job = TriplesJob(about["entities"], about["relations"], about["train"], 128, ranks, 0.75)
        end = train(log, ranks, *options, steps)
        check(f"kgtrain on {ranks}, peak", max(end["peak_rss_bytes"]), job.memory())
    more = sum(train(log, 4, *options, 2 * steps)["bytes_sent"]) - sum(end["bytes_sent"])
    check("a batch", more / steps, job.traffic())


def growth(tenth: Path, whole: Path) -> None:
    log, costs = whole.with_name("log"), {tenth: list[float](), whole: list[float]()}
    edges = {g: sum(count for _, count in sage.sampled(g, "10,25", g.parent)) for g in costs}
    for _ in range(3):
        for graph, cost in costs.items():
            train(log, 1, "gtrain", graph, "--num-hidden", 16, "--num-epochs", 3)
            epochs = events(log, "epoch")
            seconds = median(epoch["cpu_seconds"] for epoch in epochs[1:])
            cost.append(seconds / (len(events(log, "step")) / len(epochs)) / edges[graph])
    small, large = (f"{median(cost) * 1e9:.0f} ns" for cost in costs.values())
    print(f"A sampled edge takes {small}, then {large}: {ratio(costs[whole], costs[tenth])}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        workload = sage.DEFAULT.graph(scratch)
        metis, stream = (partition(workload, m)[1]["edge_cut"] for m in ("metis", "stream"))
        print(f"  cuts {metis} and {stream}: {stream / metis:.2f}")
        tenth, whole = products(scratch, "tenth", 10), products(scratch, "whole", 1)
        graph_sizes(whole)
        triples_sizes(scratch)
        growth(tenth, whole)


if __name__ == "__main__":
    main()
