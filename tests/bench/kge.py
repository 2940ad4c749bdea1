"""kgtrain and geval beside DGL-KE, PyTorch-BigGraph and PyKEEN, on FB15k-237."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import median

from common import DATA, Bench, cpu_seconds, environment, events, peer_environment, run, run_peer

FLOATS, BATCH, NEGATIVES, STEPS, WARM_UP = 400, 1000, 200, 300, 20
TARGET_MRR, EXACT_EPOCHS = 0.342, 12  # on the test set, and what 1vsAll takes to reach it
SAMPLED_EPOCHS = 8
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


def time_to_quality(bench: Bench) -> None:
    """ComplEx-N3. The preset is run in full; 1vsAll takes too long, so only its steps are timed."""
    shard, folder, log = pack(bench.scratch), bench.scratch / "n3", bench.scratch / "log"
    run(["gexport", "-q", shard, "-o", folder], environment())
    data = json.loads(run(["gshow", "--json", shard], environment()))
    train = ["kgtrain", "-q", shard, "--preset", "complex-n3", "-rc", 0.05, "--no-save-emb"]
    step = defaultdict(list)
    for _ in range(bench.turns):
        run([*train, "--one-vs-all", "--max-step", 100, "--log", log], environment())
        step["kgtrain"].append(events(log, "end")[0]["train_seconds"] / 100)
        arguments = [folder, "ComplEx", "bare_n3", "pykeen"]
        rates = run_peer("kge_peers.py", arguments, peer_environment(bench.scratch))
        for name in "bare_n3", "pykeen":
            step[name].append(100 / rates[name])
    bench.report("ComplEx-N3, 1vsAll on 100 triples", step, 6 * 100 * 200 * data["entities"])

    spent = cpu_seconds([*train, "--num-epochs", SAMPLED_EPOCHS, "--test", "--log", log])
    mrr, steps = events(log, "eval")[-1]["mrr"], EXACT_EPOCHS * 2 * data["train"] / 100
    print(f"ComplEx-N3 to MRR {TARGET_MRR}: the preset has {mrr:.4f} after {spent:.0f} s")
    for name, seconds in step.items():
        needed = steps * median(seconds)
        print(f"  1vsAll by {name:8}{needed:7.0f} s, {needed / spent:.1f} times as long")
