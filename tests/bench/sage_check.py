"""Check that the stock safetensors library opens a model, and that DGL predicts the same with it.

Run it with a Python that has DGL, on a model and the graph that it was trained on.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import environment, run
from safetensors.torch import load_file
from sage_peers import Dgl, load


def agreement(
    model: str, network: Dgl, features: torch.Tensor, classes: torch.Tensor, scratch: Path
) -> float:
    """geval's accuracy on all nodes, against DGL's predictions as their labels."""
    arrays = {
        "edges": torch.stack(network.graph.edges(), 1),
        "features": features,
        "labels": classes,
    }
    command: list[object] = ["gpack", "graph", "-q", "--directed", "--split-ratio", "0,0,1"]
    for name, array in arrays.items():
        np.save(scratch / name, array.numpy())
        command += [f"--{name}", scratch / f"{name}.npy"]
    run([*command, "-o", scratch / "relabelled.shard"], environment())
    figures = json.loads(run(["geval", model, scratch / "relabelled.shard"], environment()))
    assert figures["count"] == len(classes)
    return float(figures["accuracy"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("graph")
    args = parser.parse_args()

    weights = {k: v for k, v in load_file(args.model).items() if not k.startswith("gs.")}
    shapes = [weights[f"layers.{i}.fc_self.weight"].shape for i in range(len(weights) // 3)]

    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        whole = f"{folder}/whole"
        run(["gpart", "-q", "--num-parts", 1, args.graph, "-o", whole], environment())
        whole += "/part-00000.shard"
        data = load(whole)
        network = Dgl(data, [shapes[0][1], *(shape[0] for shape in shapes)], []).eval()
        network.load_state_dict(weights, strict=True)
        logits = network([network.graph] * len(shapes), data["features"])
        same = agreement(args.model, network, data["features"], logits.argmax(1), Path(folder))
        test = data["split"] == 3
        loss = torch.nn.functional.cross_entropy(logits[test], data["labels"][test].long()).item()
    ours = json.loads(run(["geval", args.model, args.graph], environment()))["loss"]
    print(f"the same class for {round(same * len(logits))} of {len(logits)} nodes")
    print(f"test loss {loss:.7f} in DGL, {ours:.7f} in geval")
    sys.exit(same < 1 or abs(loss - ours) > 1e-5)


if __name__ == "__main__":
    main()
