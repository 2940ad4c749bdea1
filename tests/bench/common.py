"""What the benchmarks share: a fair environment, and running a child for its figures."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("BUILD", TOP / "build")) / "bin"


def environment(threads: int = 1) -> dict[str, str]:
    """For both sides: so many threads, and OpenBLAS left to choose its own kernel."""
    env = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    env.update({f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "MKL", "OPENBLAS")})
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


def run_peer(script: str, arguments: Sequence[object], env: dict[str, str]) -> Any:
    """Run a script of this folder in this Python, and parse the JSON on its last line."""
    output = run([sys.executable, Path(__file__).with_name(script), *arguments], env)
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
