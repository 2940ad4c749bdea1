"""Two threads and two ranks against one, by the clock.

Two cores are seldom worth twice one, since they share caches and memory. So each turn also times
two separate runs at once: nothing that cooperates can be expected to gain more than they do.
GraphSAGE's ranks share their features in memory. It is also run with every remote row sent, and
with none to send, which tells the cost of those rows from that of keeping in step.
"""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

import fed
import kge
import sage
from common import MPIRUN, Bench, environment, events, ratio, run

Timer = Callable[[Path], float]


def after_first(event: str) -> Timer:
    return lambda log: mean(float(e["seconds"]) for e in events(log, event)[1:])


def whole(log: Path) -> float:
    return float(events(log, "end")[0]["train_seconds"])


def halves(shard: Path) -> list[Path]:
    parts = shard.with_suffix(".parts")
    run(["gpart", "-q", "--num-parts", 2, shard, "-o", parts], environment())
    return [shard, parts]


def scale(
    bench: Bench,
    title: str,
    command: list[object],
    data: list[Path],
    timer: Timer,
    only_ranks: bool = False,
) -> None:
    """`data` is for one rank, and for two."""

    def seconds(threads: int = 1, ranks: int = 1, name: str = "log") -> float:
        log, launcher = bench.scratch / name, [*MPIRUN, ranks] if ranks > 1 else []
        files = [data[ranks - 1], "--log", log, "-o", "/dev/null"]
        run([*launcher, *command, *files], environment(threads))
        return timer(log)

    times = defaultdict(list)
    for _ in range(3 * bench.turns):  # the clock is noisier than CPU time
        times["one"].append(seconds())
        times["two ranks"].append(seconds(ranks=2))
        if only_ranks:
            continue
        times["two threads"].append(seconds(threads=2))
        with ThreadPoolExecutor(2) as pool:
            times["two separate runs"].append(mean(pool.map(lambda n: seconds(name=n), "ab")) / 2)
    one = times.pop("one")
    print(f"{title}, against one thread")
    for way, spent in times.items():
        print(f"  {way:18}{ratio(one, spent)}", flush=True)


def compare(bench: Bench) -> None:
    graph, triples = sage.DEFAULT.graph(bench.scratch), kge.pack(bench.scratch)
    uncut = sage.DEFAULT.graph(bench.scratch, homophily=1)
    clients, cnn = fed.TASKS["cnn"].pack(bench.scratch), fed.TASKS["cnn"].command()
    command: list[object] = ["gtrain", "-q", "--num-hidden", 16, "--num-epochs", 4]
    apart, data, epochs = [*command, "--cache-size", 0], halves(graph), after_first("epoch")
    scale(bench, "GraphSAGE", command, data, epochs)
    scale(bench, "GraphSAGE, all remote rows sent", apart, data, epochs, only_ranks=True)
    scale(bench, "GraphSAGE, no link cut", command, halves(uncut), epochs, only_ranks=True)
    scale(bench, "DistMult", kge.command("DistMult", 300), halves(triples), whole)
    scale(bench, "Federated CNN", cnn, [clients, clients], after_first("round"))
