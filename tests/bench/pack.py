"""gpack on a text list of edges, beside pandas merely reading it, and then at ten times the size.

Run it with a Python that has pandas, on an idle machine.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from common import environment, run, usage

LINES, NODES, ROUNDS = 10_000_000, 1_000_000, 3
WRITE = 'BEGIN { srand(1); while (lines--) printf "%d\\t%d\\n", n * rand() ^ 2, n * rand() }'
READ = """
import pandas, sys, time
started = time.process_time()
pandas.read_csv(sys.argv[1], sep="\\t", header=None)
print(time.process_time() - started)
"""


def write_edges(path: Path, scale: int) -> None:
    settings = ["-v", f"lines={LINES * scale}", "-v", f"n={NODES * scale}"]
    with path.open("w") as file:
        subprocess.run(["awk", *settings, WRITE], stdout=file, check=True)


def pack(path: Path) -> tuple[float, float]:
    """CPU seconds, and peak megabytes."""
    used = usage(["gpack", "graph", "-q", path, "-o", f"{path}.shard"])
    return used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "edges.txt"
        write_edges(path, 1)
        turns = [
            (float(run([sys.executable, "-c", READ, path], environment())), *pack(path))
            for _ in range(ROUNDS)
        ]
        theirs, ours, memory = (median(column) for column in zip(*turns))
        print(
            f"pandas {theirs:.2f} s; gpack {ours:.2f} s, {ours / theirs:.2f} of that, {memory:.0f} MB",
            flush=True,
        )
        write_edges(path, 10)
        seconds, more = pack(path)
        print(
            f"ten times the size: {seconds / ours:.1f} times the time, {more / memory:.1f} times the memory"
        )


if __name__ == "__main__":
    main()
