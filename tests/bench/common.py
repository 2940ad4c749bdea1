"""What the benchmarks share: a fair environment, running a child for its figures, and reports."""

import json
import os
import resource
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

TOP = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("BUILD", TOP / "build")) / "bin"
DATA = Path(os.environ.get("GRAPHSHARD_DATA", TOP.parent / "shared/data"))
MPIRUN = "mpirun --allow-run-as-root --oversubscribe --bind-to none -n".split()


def ratio(above: Sequence[float], below: Sequence[float]) -> str:
    """Turn by turn, since a machine's speed drifts."""
    ratios = [a / b for a, b in zip(above, below, strict=True)]
    return f"{median(ratios):6.2f} x ({min(ratios):.2f} to {max(ratios):.2f})"


@dataclass
class Bench:
    scratch: Path
    turns: int
    flops: float  # what the core can do in a second
    gather: float

    def report(
        self,
        title: str,
        seconds: Mapping[str, Sequence[float]],
        flops: float = 0,
        size: float = 0,
        about: Mapping[str, str] | None = None,
    ) -> None:
        """The first side is ours. It had to do `flops`, and read `size` bytes at random."""
        ours, limit = next(iter(seconds.values())), flops / self.flops + size / self.gather
        print(title)
        for side, spent in seconds.items():
            if spent is not ours:
                verdict = ratio(spent, ours)
            else:
                verdict = f"{limit / median(ours):6.0%} of the limit" if limit else ""
            remark = (about or {}).get(side, "")
            print(f"  {side:11}{1000 * median(spent):9.2f} ms {verdict:27}{remark}".rstrip())
        print(end="", flush=True)


def environment(threads: int = 1) -> dict[str, str]:
    """For both sides: so many threads, and OpenBLAS left to choose its own kernel."""
    env = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    env.update({f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "MKL", "OPENBLAS")})
    if "BENCH_CORETYPE" in env:
        env["OPENBLAS_CORETYPE"] = env["BENCH_CORETYPE"]
    env["PATH"] = f"{BIN}:{env['PATH']}"
    return env


def peer_environment(scratch: Path, threads: int = 1, tuned: bool = True) -> dict[str, str]:
    """Lets MKL use all of an AMD processor and, if tuned, malloc trade memory for speed."""
    shim = scratch / "mkl.so"
    if not shim.exists():
        source = b"int mkl_serv_intel_cpu_true(void) { return 1; }"
        subprocess.run(["cc", "-shared", "-xc", "-o", shim, "-"], input=source, check=True)
    env = environment(threads) | {"LD_PRELOAD": str(shim), "DGLBACKEND": "pytorch"}
    if tuned:
        env |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "8000000000"}
    return env


def run(command: Sequence[object], env: dict[str, str]) -> str:
    """The standard output of a command that must succeed."""
    words = [str(word) for word in command]
    return subprocess.run(words, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def usage(command: Sequence[object]) -> resource.struct_rusage:
    """What one of the tools took. Its peak memory is never below that of this process."""
    words = [str(word) for word in command]
    _, status, used = os.wait4(os.posix_spawn(BIN / words[0], words, environment()), 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), words)
    return used


def cpu_seconds(command: Sequence[object]) -> float:
    used = usage(command)
    return used.ru_utime + used.ru_stime


def run_peer(
    script: str, arguments: Sequence[object], env: dict[str, str], python: str = "dgl"
) -> Any:
    """Run a script of this folder in one of the peers' Pythons, and parse its last line."""
    interpreter = Path(os.environ["PEERS"], python, "bin/python")
    output = run([interpreter, "-BWignore", Path(__file__).with_name(script), *arguments], env)
    return json.loads(output.splitlines()[-1])


def events(log: Path, name: str) -> list[Any]:
    """The events of one kind in a trainer's log."""
    return [e for e in map(json.loads, log.read_text().splitlines()) if e["event"] == name]


def peak_rss_bytes() -> int:
    """Of this process. Unlike getrusage, this does not count what its parent held."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM"))


def torch_gflops() -> float:
    """PyTorch's plain matrix-product rate, which shows whether its BLAS is held back."""
    import torch

    a = torch.rand(1024, 1024)
    a @ a
    started = time.process_time()
    for _ in range(10):
        a @ a
    return 10 * 2 * 1024**3 / (time.process_time() - started) / 1e9
