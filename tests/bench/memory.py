"""Peak memory at scale: kgtrain on one rank and on four, fedround on many clients, and gpack on a
gigabyte of JSON. It needs 8 GB of memory and 4 GB in $TMPDIR."""

import os
import tempfile
from pathlib import Path

from common import BIN, MPIRUN, environment, events, run


def peaks(line: str) -> list[float]:
    """A trainer's megabytes, by rank."""
    run([*line.split(), "-q", "--log", "log", "-o", "/dev/null"], environment())
    return [round(size / 1e6) for size in events(Path("log"), "end")[0]["peak_rss_bytes"]]


def knowledge_graph() -> None:
    make = "gsynth triples -q --entities 5000000 --triples 10000000"
    run(["sh", "-c", f"{make} | gpart -q -k 4 --part-method random -o kg"], environment())
    line = "kgtrain kg --hidden-dim 128 --max-step 200"
    one, four = peaks(line), peaks(" ".join([*MPIRUN, "4", line]))
    print(f"kgtrain: one rank {one} MB, four {four}, or {max(four) / one[0]:.2f} of it", flush=True)


def many_clients() -> None:
    run("gsynth clients -q --clients 100000 --samples 10 -o clients".split(), environment())
    for cohort, rounds in (10, 1), (1000, 1), (1000, 100):
        peak = peaks(
            f"fedround clients --clients-per-round {cohort} --rounds {rounds} --val-freq 0"
        )
        print(f"fedround: {rounds} rounds of {cohort} clients, {peak[0]} MB", flush=True)


def large_json() -> None:
    users, sample = range(1000), "[" + ",".join(["0.1234567"] * 1000) + "]"
    record = f'{{"x": [{",".join([sample] * 100)}], "y": {[1] * 100}}}'
    with open("large.json", "w") as file:
        file.write(f'{{"users": {list(users)}, "user_data": {{')
        file.writelines(f'{"," * (user > 0)}"{user}": {record}' for user in users)
        file.write("}}")
    command = "gpack clients -q large.json -o /dev/null".split()
    _, status, usage = os.wait4(os.posix_spawn(BIN / "gpack", command, environment()), 0)
    assert status == 0
    size = Path("large.json").stat().st_size
    print(f"gpack: {size / 1e9:.2f} GB of JSON, {usage.ru_maxrss * 1024 / 1e6:.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        knowledge_graph()
        many_clients()
        large_json()


if __name__ == "__main__":
    main()
