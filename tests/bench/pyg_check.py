"""Check that PyG's GCNConv and GATConv, given gtrain's weights, compute geval's logits.

Run it with a Python that has PyG, on a graph in one part.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import environment, run
from safetensors.torch import load_file
from torch_geometric.nn import GATConv, GCNConv

HIDDEN, HEADS, TOLERANCE = 24, 4, 1e-5


def layers_of(arch: str, features: int, classes: int) -> list[torch.nn.Module]:
    if arch == "gcn":
        return [GCNConv(features, HIDDEN), GCNConv(HIDDEN, classes)]
    return [GATConv(features, HIDDEN, HEADS), GATConv(HIDDEN * HEADS, classes, HEADS, concat=False)]


def compare(arch: str, path: str, scratch: Path) -> bool:
    """The hidden layer, and of the logits all that geval shows: class and log-probability."""
    model, table, hidden = scratch / "model.shard", scratch / "table.tsv", scratch / "hidden.npy"
    options = f"--arch {arch} --num-hidden {HIDDEN} --num-heads {HEADS} --lr 0.01 --num-epochs 50"
    run(["gtrain", "-q", path, *options.split(), "-o", model], environment())
    run(["geval", model, path, "--predictions", table, "--embeddings", hidden], environment())
    graph, weights = load_file(path), load_file(model)
    targets = torch.repeat_interleave(graph["offsets"].diff())
    edges = torch.stack([graph["sources"].long(), targets])

    network = torch.nn.Module()
    network.layers = torch.nn.ModuleList(
        layers_of(arch, graph["features"].shape[1], len(weights["layers.1.bias"]))
    )
    network.load_state_dict({k: v for k, v in weights.items() if not k.startswith("gs.")})
    with torch.no_grad():
        h = network.eval().layers[0](graph["features"], edges).relu()
        confidence, classes = network.layers[1](h, edges).log_softmax(1).max(1)

    ours = np.loadtxt(table, delimiter="\t", skiprows=1, usecols=(3, 4))
    same = int((ours[:, 0] == classes.numpy()).sum())
    gaps = (
        abs(np.load(hidden) - h.numpy()).max(),
        abs(np.log(ours[:, 1]) - confidence.numpy()).max(),
    )
    print(
        f"{arch}: the same class for {same} of {len(ours)} nodes; the hidden layer differs by"
        f" {gaps[0]:.1e} at most, and the top log-probability by {gaps[1]:.1e}"
    )
    return same == len(ours) and bool(max(gaps) < TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", help="with numbered classes")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        agreed = [compare(arch, args.graph, Path(folder)) for arch in ("gcn", "gat")]
    sys.exit(not all(agreed))


if __name__ == "__main__":
    main()
