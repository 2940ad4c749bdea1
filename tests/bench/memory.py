"""The peak memory of fedround on many clients, and of gpack on a gigabyte of JSON."""

import os
import tempfile
from pathlib import Path

from common import environment, events, run, usage


def peaks(line: str) -> list[float]:
    """A trainer's megabytes, by rank."""
    run([*line.split(), "-q", "--log", "log", "-o", "/dev/null"], environment())
    return [round(size / 1e6) for size in events(Path("log"), "end")[0]["peak_rss_bytes"]]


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
    used = usage("gpack clients -q large.json -o /dev/null".split())
    size = Path("large.json").stat().st_size
    print(f"gpack: {size / 1e9:.2f} GB of JSON, {used.ru_maxrss * 1024 / 1e6:.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        many_clients()
        large_json()


if __name__ == "__main__":
    main()
