"""The peer for sage.py and sage_check.py: GraphSAGE in DGL, as DistMHAug's trainer has it."""

import argparse
import itertools
import json
import time
from collections.abc import Sequence
from typing import Any

import dgl
import torch
from common import peak_rss_bytes, torch_gflops
from safetensors import safe_open


class Sage(torch.nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        pairs = itertools.pairwise(widths)
        self.layers = torch.nn.ModuleList(dgl.nn.SAGEConv(i, o, "mean") for i, o in pairs)

    def forward(self, blocks: Sequence[Any], h: torch.Tensor) -> torch.Tensor:
        for depth, (layer, block) in enumerate(zip(self.layers, blocks, strict=True)):
            if depth:
                h = torch.nn.functional.dropout(h.relu(), 0.5, self.training)
            h = layer(block, h)
        return h


def load_graph(path: str) -> tuple[Any, dict[str, torch.Tensor]]:
    """A graph in one part, with 32-bit indices and only the format that sampling needs."""
    with safe_open(path, "pt") as file:
        names = ("offsets", "sources", "features", "labels", "split")
        tensors = {name: file.get_tensor(name) for name in names}
    no_ids = torch.empty(0, dtype=torch.int32)
    graph = dgl.graph(("csc", (tensors.pop("offsets").int(), tensors.pop("sources"), no_ids)))
    return graph, tensors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph")
    parser.add_argument("--num-epochs", type=int, required=True)
    parser.add_argument("--num-hidden", type=int, required=True)
    parser.add_argument("--num-layers", type=int, required=True)
    parser.add_argument("--fan-out", required=True)
    args = parser.parse_args()

    graph, data = load_graph(args.graph)
    features, labels = data["features"], data["labels"].long()
    hidden = [args.num_hidden] * (args.num_layers - 1)
    model = Sage([features.shape[1], *hidden, int(labels.max()) + 1])
    optimiser = torch.optim.Adam(model.parameters(), lr=0.003, weight_decay=0.0005)
    sampler = dgl.dataloading.NeighborSampler([int(f) for f in args.fan_out.split(",")])
    training = (data["split"] == 1).nonzero().flatten().int()

    epochs = []
    for _ in range(args.num_epochs):
        started, loss_sum, rows = time.process_time(), 0.0, 0
        for seeds in training[torch.randperm(len(training))].split(1000):
            inputs, _, blocks = sampler.sample_blocks(graph, seeds)
            logits = model(blocks, features.index_select(0, inputs))
            loss = torch.nn.functional.cross_entropy(logits, labels[seeds])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            loss_sum += loss.item() * len(seeds)
            rows += len(inputs)
        seconds = time.process_time() - started
        epochs.append({"cpu_seconds": seconds, "loss": loss_sum / len(training), "inputs": rows})
    peak = peak_rss_bytes()
    about = f"DGL {dgl.__version__}, PyTorch {torch.__version__} at {torch_gflops():.0f} GFLOP/s"
    print(json.dumps({"epochs": epochs, "peak_rss_bytes": peak, "about": about}))


if __name__ == "__main__":
    main()
