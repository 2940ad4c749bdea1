"""kgtrain and geval beside DGL-KE and PyTorch-BigGraph, in triples per CPU second on one thread.

Run it with a Python that has both, on an idle machine; graphshard-dglke(7) says how.
"""

import argparse
import json
import resource
import tempfile
from pathlib import Path
from statistics import median

from common import environment, events, peer_environment, run, run_peer

BATCH, STEPS, WARM_UP = 1000, 300, 20
OPTIONS = f"-q --batch-size {BATCH} --neg-sample-size 200 -adv".split()
PEERS = {
    "TransE_l2": ["dglke", "biggraph"],
    "DistMult": ["dglke", "biggraph", "bare"],
    "ComplEx": ["dglke", "biggraph"],
    "TransE_l1": ["dglke"],
    "RotatE": ["dglke"],
}


def cpu_seconds(command: list[object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command, environment())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def training(scratch: Path, model: str, steps: int) -> list[object]:
    shape = ["-de", "--hidden-dim", 200] if model == "RotatE" else ["--hidden-dim", 400]
    files = [scratch / "kg.shard", "--log", scratch / "log.jsonl", "-o", scratch / "model.shard"]
    return ["kgtrain", *OPTIONS, "--model", model, *shape, "--max-step", steps, *files]


def ours(scratch: Path, model: str) -> tuple[float, float]:
    """Training and ranking. A short run of each, taken off a long one, stands for its set-up."""
    short, long = (cpu_seconds(training(scratch, model, n)) for n in (WARM_UP, WARM_UP + STEPS))
    trained = STEPS * BATCH / (long - short)
    counts, seconds = [], []
    for share in 1e-9, 0.05 if model == "RotatE" else 0.2:
        files = [scratch / "model.shard", scratch / "kg.shard", "-o", scratch / "metrics.json"]
        seconds.append(cpu_seconds(["geval", "--eval-percent", share, *files]))
        counts.append(json.loads((scratch / "metrics.json").read_text())["count"])
    return trained, (counts[1] - counts[0]) / (seconds[1] - seconds[0])


def compare(scratch: Path, model: str, rounds: int) -> None:
    arguments = [scratch / "kg", model, *PEERS[model], "dglke_eval"]
    turns = []
    for _ in range(rounds):
        turn = run_peer("kge_peers.py", arguments, peer_environment(scratch))
        turn["kgtrain"], turn["geval"] = ours(scratch, model)
        turns.append(turn)
    rates = {name: median(turn[name] for turn in turns) for name in turns[0]}
    fastest = max(rates["dglke"], rates.get("biggraph", 0))
    print(
        f"{model}: training {rates['kgtrain'] / fastest:.1f} times the faster peer, ranking"
        f" {rates['geval'] / rates['dglke_eval']:.1f} times DGL-KE\n   ",
        ", ".join(f"{name} {rate:,.0f}" for name, rate in rates.items()),
        flush=True,
    )


def scale(scratch: Path, model: str, rounds: int) -> None:
    def seconds(threads: int) -> float:
        run(training(scratch, model, 2 * STEPS), environment(threads))
        return float(events(scratch / "log.jsonl", "end")[0]["train_seconds"])

    gain = median(seconds(1) / seconds(2) for _ in range(rounds))
    print(f"{model}: two threads are {gain:.2f} times as fast as one, by the clock", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="FB15k-237, or anything that gpack triples reads")
    parser.add_argument("--models", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rounds", type=int, default=3, help="turns of each side")
    parser.add_argument("--threads", action="store_true", help="compare two threads with one")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        run(["gpack", "triples", args.data, "-o", scratch / "kg.shard"], environment())
        run(["gexport", scratch / "kg.shard", "-o", scratch / "kg"], environment())
        for model in args.models:
            (scale if args.threads else compare)(scratch, model, args.rounds)


if __name__ == "__main__":
    main()
