"""GraphSAGE on several hosts beside DistDGL, by the clock, with and without a delay between them.

The hosts share no memory, so every remote row crosses the cable. Four of them only show the cost of
their messages, unless the machine has a core for each.
"""

import os
from collections import defaultdict
from pathlib import Path
from statistics import mean

import sage
from common import MPIRUN, Bench, environment, events, peer_environment, ratio, run

HERE = Path(__file__).resolve().parent
ROUND_TRIP = 1000  # microseconds


def compare_on(bench: Bench, hosts: int, delays: list[int]) -> None:
    graph, log, cable = (
        sage.DEFAULT.graph(bench.scratch),
        bench.scratch / "log",
        bench.scratch / "cable",
    )
    theirs = bench.scratch / f"hosts-{hosts}"
    ours = theirs / "ours"
    theirs.mkdir(exist_ok=True)
    python = [Path(os.environ["PEERS"], "dgl/bin/python"), "-BWignore", HERE / "distdgl_peer.py"]
    arguments, env = [graph, theirs, hosts], peer_environment(bench.scratch)
    run(["cc", "-O2", "-D_GNU_SOURCE", "-o", cable, HERE / "cable.c"], environment())
    if not (theirs / "graph.json").exists():
        run(["gpart", "-q", "--num-parts", hosts, graph, "-o", ours], environment())
        run([*python, "partition", *arguments], env)

    mpirun = [*MPIRUN, hosts, "-x", "PATH", "-x", "OMP_NUM_THREADS"]
    mpirun += ["-H", ",".join(f"192.0.2.{i + 1}" for i in range(hosts))]
    train = ["gtrain", "-q", ours, *sage.DEFAULT.options(), "--log", log, "-o", "/dev/null"]
    seconds: dict[int, dict[str, list[float]]] = {delay: defaultdict(list) for delay in delays}
    steps = sage.DEFAULT.train / sage.BATCH
    for _ in range(bench.turns):
        for delay, sides in seconds.items():
            network = [HERE / "hosts", hosts, delay // 2, cable]
            run([*network, *mpirun, *train], environment())
            sides["gtrain"].append(mean(e["seconds"] for e in events(log, "epoch")[1:]) / steps)
            output = run([*network, *python, "launch", *arguments], env)
            sides["distdgl"].append(float(output.splitlines()[-1]))
    for delay, sides in seconds.items():
        bench.report(f"GraphSAGE on {hosts} hosts, with round trips {delay} us longer", sides)
        for side in sides if delay else ():
            print(f"  the delay slows {side} {ratio(sides[side], seconds[0][side])}")


def compare(bench: Bench) -> None:
    compare_on(bench, 2, [0, ROUND_TRIP])
    compare_on(bench, 4, [0])
