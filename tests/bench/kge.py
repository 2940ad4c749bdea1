"""kgtrain and geval beside DGL-KE and PyTorch-BigGraph, on FB15k-237."""

import json
from collections import defaultdict
from pathlib import Path

from common import DATA, Bench, cpu_seconds, environment, peer_environment, run, run_peer

FLOATS, BATCH, NEGATIVES, STEPS, WARM_UP = 400, 1000, 200, 300, 20
PEERS = {
    "TransE_l2": ["dglke", "biggraph"],
    "DistMult": ["dglke", "biggraph", "bare"],
    "ComplEx": ["dglke", "biggraph"],
    "TransE_l1": ["dglke"],
    "RotatE": ["dglke"],
}


def pack(scratch: Path) -> Path:
    shard = scratch / "kg.shard"
    run(["gpack", "triples", "-q", DATA / "kg/FB15k-237.tar.gz", "-o", shard], environment())
    return shard


def command(model: str, steps: int) -> list[object]:
    shape = ["-de", "--hidden-dim", FLOATS // 2] if model == "RotatE" else ["--hidden-dim", FLOATS]
    batch = ["--batch-size", BATCH, "--neg-sample-size", NEGATIVES, "-adv"]
    return ["kgtrain", "-q", "--model", model, *shape, *batch, "--max-step", steps]


def ours(shard: Path, model: str) -> tuple[float, float]:
    """Seconds a triple, trained and ranked. A short run, taken off a long one, is its set-up."""
    weights, metrics = shard.with_name("model.shard"), shard.with_name("metrics.json")
    lengths, counts, seconds = (WARM_UP, WARM_UP + STEPS), [], []
    short, long = (cpu_seconds([*command(model, n), shard, "-o", weights]) for n in lengths)
    for share in 1e-9, 0.1 if model == "RotatE" else 1:
        files = [weights, shard, "-o", metrics]
        seconds.append(cpu_seconds(["geval", "-q", "--eval-percent", share, *files]))
        counts.append(json.loads(metrics.read_text())["count"])
    return (long - short) / (STEPS * BATCH), (seconds[1] - seconds[0]) / (counts[1] - counts[0])


def queries_per_triple(folder: Path) -> float:
    """Of the two that each test triple asks, only the distinct ones have to be scored."""
    test = [line.split("\t") for line in (folder / "test.txt").read_text().splitlines()]
    return (len({(h, r) for h, r, _ in test}) + len({(r, t) for _, r, t in test})) / len(test)


def compare(bench: Bench) -> None:
    shard, folder = pack(bench.scratch), bench.scratch / "kg"
    run(["gexport", "-q", shard, "-o", folder], environment())
    entities = json.loads(run(["gshow", "--json", shard], environment()))["entities"]
    for model, peers in PEERS.items():
        seconds = defaultdict(list)  # for a batch of triples
        for _ in range(bench.turns):
            arguments = [folder, model, *peers, "dglke_eval"]
            rates = run_peer("kge_peers.py", arguments, peer_environment(bench.scratch))
            about = {"dglke": f"PyTorch at {rates.pop('gflops'):.0f} GFLOP/s"}
            for name, rate in rates.items():
                seconds[name].append(BATCH / rate)
            for name, spent in zip(("kgtrain", "geval"), ours(shard, model)):
                seconds[name].append(BATCH * spent)
        product = 2 * BATCH * FLOATS if "biggraph" in peers else 0  # the others are no products
        for title, sides, flops in (
            ("training", ["kgtrain", *peers], 3 * product * NEGATIVES),
            (
                "filtered ranking",
                ["geval", "dglke_eval"],
                product * entities * queries_per_triple(folder),
            ),
        ):
            times = {side: seconds[side] for side in sides}
            bench.report(f"{model}, {title} of {BATCH} triples", times, flops, about=about)
