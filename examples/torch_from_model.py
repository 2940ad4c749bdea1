"""Load gtrain's GraphSAGE into plain PyTorch, and check that it predicts as geval does:

python examples/torch_from_model.py model.shard graph.shard

The model is a safetensors file, and gexport gives the graph, which has one label to a node, as
NumPy arrays. DGL's SAGEConv takes the same weights; PyG's GCNConv and GATConv take those of the
other networks.
"""

import argparse
import csv
import subprocess
import tempfile

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file


class SageLayer(torch.nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.fc_self = torch.nn.Linear(inputs, outputs)
        self.fc_neigh = torch.nn.Linear(inputs, outputs, bias=False)

    def forward(self, h: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        sources, targets = edges
        neighbours = self.fc_neigh(h)
        sums = torch.zeros_like(neighbours).index_add(0, targets, neighbours[sources])
        return self.fc_self(h) + sums / targets.bincount(minlength=len(h)).clamp(min=1)[:, None]


class Sage(torch.nn.Module):
    def __init__(self, path: str) -> None:
        super().__init__()
        tensors = load_file(path)
        weights = {name: t for name, t in tensors.items() if not name.startswith("gs.")}
        if "layers.0.fc_self.weight" not in weights:
            raise SystemExit(f"{path}: is not a model of gtrain --arch sage")
        shapes = [weights[f"layers.{i}.fc_self.weight"].shape for i in range(len(weights) // 3)]
        self.layers = torch.nn.ModuleList(SageLayer(inputs, outputs) for outputs, inputs in shapes)
        self.load_state_dict(weights)
        # Each name ends in a zero byte. Classes that are plain numbers have none.
        names = bytes(tensors.get("gs.class_names", [])).decode().split("\0")[:-1]
        self.classes = names or [str(i) for i in range(shapes[-1][0])]

    def forward(self, h: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        for i, layer in enumerate(self.layers):
            h = layer(h.relu() if i else h, edges)
        return h


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model")
    parser.add_argument("graph")
    args = parser.parse_args()

    network = Sage(args.model)
    with safe_open(args.model, "pt") as model:
        if model.metadata().get("option.precision") == "bf16":
            raise SystemExit(f"{args.model}: loads, but cannot be checked: geval would use bf16")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["gexport", "-q", args.graph, "-o", folder], check=True)
        features = torch.from_numpy(np.load(f"{folder}/x.npy"))
        edges = torch.from_numpy(np.load(f"{folder}/edge_index.npy")).long()
        table = f"{folder}/predictions.tsv"
        command = ["geval", args.model, args.graph, "--predictions", table, "-o", "/dev/null"]
        subprocess.run(command, check=True)
        with open(table, newline="") as file:
            rows = list(csv.DictReader(file, delimiter="\t"))

    with torch.no_grad():
        chances, classes = network(features, edges).softmax(1).max(1)
    same = sum(row["prediction"] == network.classes[c] for row, c in zip(rows, classes))
    gap = max(abs(float(row["probability"]) - p) for row, p in zip(rows, chances.tolist()))
    print(f"PyTorch and geval give the same class to {same} of {len(classes)} nodes;")
    print(f"their probabilities differ by {gap:.1e} at most")
    raise SystemExit(same < len(classes) or gap > 1e-5)


if __name__ == "__main__":
    main()
