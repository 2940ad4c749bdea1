"""Times fedround beside pfl-research and a bare PyTorch loop, and on two threads and two ranks.

Usage: PYTHON tests/bench/fed.py [lr] [cnn] [lstm] [scaling]
PYTHON has torch and pfl. The data is that of the tests, and Debian's dataset-fashion-mnist.
"""

import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from common import TOP, environment, events, peer_environment, run, run_peer

DATA = Path(os.environ.get("GRAPHSHARD_DATA", TOP.parent / "shared/data")) / "federated"
FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
REPEATS = 3


@dataclass
class Task:
    arch: str
    pack: list[object]
    batch: int
    rate: float
    rounds: int

    def command(self, shard: Path, log: Path) -> list[object]:
        settings = f"--arch {self.arch} --batch-size {self.batch} --client-lr {self.rate}"
        settings += f" --rounds {self.rounds}"
        return ["fedround", "-q", shard, *settings.split(), "--log", log, "-o", "/dev/null"]


TASKS = {
    "lr": Task("lr-sigmoid", [FASHION, "--num-clients", 1000], 10, 0.03, 101),
    "cnn": Task("cnn", [DATA / "femnist_train.hdf5"], 20, 0.1, 5),
    "lstm": Task("lstm", [DATA / "shakespeare_chars_train.hdf5.gz"], 4, 0.8, 5),
}


def ratio(above: list[float], below: list[float]) -> str:
    """Turn by turn, since the machine's speed drifts."""
    ratios = [a / b for a, b in zip(above, below)]
    return f"{median(ratios):6.2f} x ({min(ratios):.2f} to {max(ratios):.2f})"


def pack(task: Task, scratch: Path) -> Path:
    shard = scratch / f"{task.arch}.shard"
    run(["gpack", "clients", "-q", *task.pack, "-o", shard], environment())
    return shard


def compare(name: str, scratch: Path) -> None:
    """Every side is timed from the end of its first round."""
    task, log, cohorts = TASKS[name], scratch / "log", scratch / "cohorts"
    shard = pack(task, scratch)
    run([*task.command(shard, log), "--log-clients"], environment())
    clients = events(log, "client")
    drawn = [[c["client"] for c in clients if c["round"] == r + 1] for r in range(task.rounds)]
    cohorts.write_text(json.dumps(drawn))
    times: dict[str, list[float]] = {"fedround": [], "bare": [], "pfl": []}
    for _ in range(REPEATS):
        run(task.command(shard, log), environment())
        times["fedround"].append(mean(r["cpu_seconds"] for r in events(log, "round")[1:]))
        for peer in ("bare", "pfl"):
            arguments = [peer, task.arch, shard, cohorts, task.batch, task.rate]
            result = run_peer("torch_fed.py", arguments, peer_environment(scratch))
            times[peer].append(mean(result["seconds"]))
    start, samples = events(log, "start")[0], mean(r["samples"] for r in events(log, "round")[1:])
    print(
        f"{name}: {samples:.0f} samples a round; {start['isa']}, OpenBLAS {start['blas']}; "
        f"PyTorch multiplies at {result['gflops']:.0f} GFLOP/s"
    )
    for side, seconds in times.items():
        gain = ratio(seconds, times["fedround"])
        print(f"  {side:9}{median(seconds):9.5f} CPU seconds a round  {gain}")


def scaling(scratch: Path) -> None:
    """This alone is wall time, from the log."""
    task, log = TASKS["cnn"], scratch / "log"
    command = [*task.command(pack(task, scratch), log), "--rounds", 7]
    launcher = ["mpirun", "--allow-run-as-root", "--bind-to", "none", "-n", "2"]
    ways = {"1 thread": ([], 1), "2 threads": ([], 2), "2 ranks": (launcher, 1)}
    times: dict[str, list[float]] = {way: [] for way in ways}
    for _ in range(11):  # wall time is noisier than CPU time
        for way, (prefix, threads) in ways.items():
            run([*prefix, *command], environment(threads))
            times[way].append(mean(r["seconds"] for r in events(log, "round")[1:]))
    print("cnn, scaling:")
    for way, seconds in times.items():
        gain = ratio(times["1 thread"], seconds)
        print(f"  {way:10}{median(seconds):8.4f} seconds a round  {gain}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or [*TASKS, "scaling"]:
            if name == "scaling":
                scaling(Path(folder))
            else:
                compare(name, Path(folder))


if __name__ == "__main__":
    main()
