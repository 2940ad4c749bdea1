"""Train a PyTorch model on gsample's stream, for a graph of one label to a node:

gsample g.shard --features | python examples/torch_from_stream.py
"""

import json
import sys
from collections.abc import Iterator

import torch
from safetensors.torch import load
from torch.nn import functional

Batch = dict[str, torch.Tensor]


def records() -> Iterator[tuple[dict[str, str], Batch]]:
    """Each record is a safetensors file, whose header says how long it is."""
    while length := sys.stdin.buffer.read(8):
        text = sys.stdin.buffer.read(int.from_bytes(length, "little"))
        header = json.loads(text)
        meta = header.pop("__metadata__")
        size = max(tensor["data_offsets"][1] for tensor in header.values())
        yield meta, load(length + text + sys.stdin.buffer.read(size))


def sage(layers: torch.nn.ModuleList, batch: Batch) -> torch.Tensor:
    h = batch["features"]
    for i, layer in enumerate(layers):
        h = h.relu() if i else h
        sources, offsets = batch[f"sources.{i}"].long(), batch[f"offsets.{i}"]
        means = functional.embedding_bag(sources, h, offsets[:-1], mode="mean")
        h = layer(torch.cat([h[: len(means)], means], 1))
    return h[: len(batch["labels"])]


layers = torch.nn.ModuleList()
for meta, batch in records():
    if not layers:
        widths = [int(meta["features"]), *[64] * meta["fan_out"].count(","), int(meta["classes"])]
        layers.extend(torch.nn.Linear(2 * a, b) for a, b in zip(widths, widths[1:]))
        optimiser = torch.optim.Adam(layers.parameters(), lr=0.01)
    loss = functional.cross_entropy(sage(layers, batch), batch["labels"].long())
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    print(f"epoch {meta['epoch']} step {meta['step']} loss {loss.item():.4f}")
