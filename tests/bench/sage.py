"""GraphSAGE and its sampler beside DGL and PyG, on the 500k-node workload."""

import json
import struct
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from common import Bench, cpu_seconds, environment, events, peer_environment, run, run_peer

FEATURES, CLASSES, BATCH = 100, 47, 1000
PEERS = {"dgl": "dgl", "graphbolt": "dgl", "pyg": "pyg"}  # and the Python of each
GRAPH = f"--nodes 500000 --edges 10000000 --features {FEATURES} --classes {CLASSES}"
PEERS_ADAM = ["--lr", "0.003", "--decay", "0.0005"]


@dataclass
class Network:
    fan_out: str
    hidden: int
    train: int  # it sets the length of an epoch, not the work in a step
    epochs: int

    def graph(self, scratch: Path, homophily: float | None = None) -> Path:
        path = scratch / f"graph-{self.train}-{homophily}.shard"
        if not path.exists():
            command = ["gsynth", "graph", "-q", *GRAPH.split(), "--train", self.train, "-o", path]
            run(command + (["--homophily", homophily] if homophily else []), environment())
        return path

    def layers(self) -> int:
        return len(self.fan_out.split(","))

    def options(self) -> list[object]:
        shape = ["--num-layers", self.layers(), "--num-hidden", self.hidden]
        return [*shape, "--fan-out", self.fan_out, "--num-epochs", self.epochs]


DEFAULT, WIDE = Network("10,25", 16, 40000, 3), Network("5,10,15", 256, 8000, 2)


def sampled(graph: Path, fan_out: str, scratch: Path) -> list[tuple[float, float]]:
    """Each layer's targets and edges in a mean step, from the headers of gsample's stream."""
    stream, shapes = scratch / "batches", defaultdict(list)
    command = ["gsample", "-q", graph, "--fan-out", fan_out, "--num-epochs", 1, "-o", stream]
    run(command, environment())
    with stream.open("rb") as file:
        while length := file.read(8):
            header = json.loads(file.read(*struct.unpack("<Q", length)))
            del header["__metadata__"]
            for name, tensor in header.items():
                shapes[name].append(tensor["shape"][0])
            file.seek(max(tensor["data_offsets"][1] for tensor in header.values()), 1)
    layers = range(len(fan_out.split(",")))
    return [(mean(shapes[f"offsets.{n}"]) - 1, mean(shapes[f"sources.{n}"])) for n in layers]


def work(network: Network, scratch: Path) -> tuple[float, float]:
    """A step's arithmetic as dense products, and the bytes of the rows that it reads at random."""
    widths = [FEATURES, *[network.hidden] * (network.layers() - 1), CLASSES]
    blocks = sampled(network.graph(scratch), network.fan_out, scratch)
    flops = 0.0
    for layer, (targets, _) in enumerate(blocks):
        products = 2 * (3 if layer else 2)  # own and neighbours' rows; features need no gradient
        flops += products * 2 * targets * widths[layer] * widths[layer + 1]
    return flops, sum(blocks[0]) * FEATURES * 4


def compare(
    bench: Bench, title: str, network: Network, homophily: float | None = None
) -> dict[str, list[float]]:
    """Prints the training. Returns the peers' seconds of sampling, and ours."""
    graph, log = network.graph(bench.scratch, homophily), bench.scratch / "log"
    steps, arguments = network.train // BATCH, [graph, *network.options()]
    seconds, sampling, about = defaultdict(list), defaultdict(list), {}

    for _ in range(bench.turns):
        for peer, python in PEERS.items():
            env = peer_environment(bench.scratch)
            result = run_peer("sage_peers.py", [peer, *arguments], env, python)
            seconds[peer].append(median(e["cpu_seconds"] for e in result["epochs"][1:]) / steps)
            sampling[peer].append(median(e["sampling"] for e in result["epochs"][1:]) / steps)
            about[peer] = f"loss {result['epochs'][-1]['loss']:.3f}; {result['about']}"
        for precision in "float32", "bf16":
            options = [*PEERS_ADAM, "--precision", precision, "--log", log, "-o", "/dev/null"]
            run(["gtrain", "-q", *arguments, *options], environment())
            epochs, peak = events(log, "epoch"), events(log, "end")[0]["peak_rss_bytes"][0]
            seconds[precision].append(median(e["cpu_seconds"] for e in epochs[1:]) / steps)
            about[precision] = f"loss {epochs[-1]['loss']:.3f}; {peak / 1e6:.0f} MB"
        command = ["gsample", "-q", graph, "--fan-out", network.fan_out, "-o", "/dev/null"]
        short, long = (cpu_seconds([*command, "--num-epochs", n]) for n in (1, 11))
        sampling["gsample"].append((long - short) / (10 * steps))

    flops, size = work(network, bench.scratch)
    for precision, share in ("float32", 1), ("bf16", 0.5):
        sides = {name: seconds[name] for name in (precision, *PEERS)}
        bench.report(f"{title}, a step", sides, flops, size * share, about)
    return sampling


def default(bench: Bench) -> None:
    sampling = compare(bench, "GraphSAGE", DEFAULT)
    bench.report("Sampling, a step", {name: sampling[name] for name in ("gsample", *PEERS)})

    env = peer_environment(bench.scratch, tuned=False)
    lean = run_peer("sage_peers.py", ["dgl", DEFAULT.graph(bench.scratch), *DEFAULT.options()], env)
    print(f"With the stock malloc, DGL peaks at {lean['peak_rss_bytes'] / 1e6:.0f} MB")


def without_communities(bench: Bench) -> None:
    """Links then ignore the classes, so that a batch's rows are spread over the whole graph."""
    compare(bench, "GraphSAGE, no communities", DEFAULT, 1 / CLASSES)


def augmented(bench: Bench) -> None:
    graph, log, seconds = DEFAULT.graph(bench.scratch), bench.scratch / "log", defaultdict(list)
    options = [*DEFAULT.options(), "--num-epochs", 8, "--eval-every", 0, "--log", log]
    sides = {"none": "", "mh": "--aug mh", "mh, 0.15": "--aug mh --extra-ratio 0.15"}
    about = {}
    for _ in range(bench.turns):
        for side, aug in sides.items():
            run(["gtrain", "-q", graph, *options, *aug.split(), "-o", "/dev/null"], environment())
            epochs = events(log, "epoch")[1:]
            seconds[side].append(mean(e["cpu_seconds"] for e in epochs))
            if aug:
                chain = sum(e["chain_seconds"] for e in epochs) / sum(e["seconds"] for e in epochs)
                about[side] = f"loss {epochs[-1]['loss']:.3f}; the chain takes {chain:.0%}"
    bench.report("GraphSAGE, an epoch without and with MH-Aug", seconds, about=about)


def wide(bench: Bench) -> None:
    compare(bench, "GraphSAGE, 3 layers of 256", WIDE)
