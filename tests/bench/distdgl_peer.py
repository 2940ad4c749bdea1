"""GraphSAGE in DistDGL, as DistMHAug's trainer has it. distributed.py runs this.

Usage: distdgl_peer.py partition|launch GRAPH FOLDER HOSTS
`launch` runs on the first host of `hosts`, starts a server and a trainer on each, and prints the
mean seconds of a step.
"""

import itertools
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import dgl
import torch
from safetensors import safe_open
from sage_peers import activate, load

BATCH, FAN_OUT, HIDDEN, CLASSES = 1000, [10, 25], 16, 47
WARM_UP, STEPS = 10, 25  # both within one epoch


def partition(shard: str, folder: Path, hosts: int) -> None:
    """Into the very parts that gpart has left in the folder."""
    data = load(shard)
    owners = torch.zeros(len(data["split"]), dtype=torch.int64)
    for part, path in enumerate(sorted(folder.glob("ours/part-*.shard"))):
        with safe_open(path, "pt") as file:
            owners[file.get_tensor("node_ids").long()] = part
    dgl.distributed.partition.metis_partition_assignment = lambda *_, **__: owners
    no_ids = torch.empty(0, dtype=torch.int64)
    graph = dgl.graph(("csc", (data["offsets"], data["sources"].long(), no_ids)))
    training = data["split"] == 1
    graph.ndata.update(features=data["features"], labels=data["labels"].long(), train=training)
    dgl.distributed.partition_graph(graph, "graph", hosts, str(folder))


def launch(folder: Path, hosts: int) -> None:
    addresses = [f"192.0.2.{i + 1}" for i in range(hosts)]
    (folder / "hosts").write_text("\n".join(addresses))
    common = {
        "DGL_DIST_MODE": "distributed",
        "DGL_IP_CONFIG": folder / "hosts",
        "DGL_CONF_PATH": folder / "graph.json",
        "DGL_NUM_SERVER": 1,
        "DGL_NUM_CLIENT": hosts,
        "MASTER_ADDR": addresses[0],
        "MASTER_PORT": 1234,
        "WORLD_SIZE": hosts,
    }
    command = shlex.join([sys.executable, "-BWignore", __file__, "work", *sys.argv[2:]])
    children = []
    for role in "server", "client":
        for rank, address in enumerate(addresses):
            own = common | {"DGL_ROLE": role, "DGL_SERVER_ID": rank, "RANK": rank}
            env = os.environ | {name: str(value) for name, value in own.items()}
            agent = Path(__file__).with_name("hosts")
            children.append(subprocess.Popen([agent, address, command], env=env))
    if any(child.wait() for child in children[hosts:]):
        sys.exit("a trainer failed")
    for server in children[:hosts]:
        server.wait()
    print((folder / "seconds").read_text())


class Sage(torch.nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.first = dgl.nn.SAGEConv(features, HIDDEN, "mean")
        self.second = dgl.nn.SAGEConv(HIDDEN, CLASSES, "mean")

    def forward(self, blocks: list[object], x: torch.Tensor) -> torch.Tensor:
        return self.second(blocks[1], activate(self.first(blocks[0], x), self.training))


def work(folder: Path, hosts: int) -> None:
    """The trainers share a batch out, as our ranks do."""
    dgl.distributed.initialize(str(folder / "hosts"))  # a server stays in here
    torch.distributed.init_process_group("gloo")
    graph = dgl.distributed.DistGraph("graph", part_config=str(folder / "graph.json"))
    own = dgl.distributed.node_split(graph.ndata["train"], graph.get_partition_book())
    sampler = dgl.dataloading.NeighborSampler(FAN_OUT)
    loader = dgl.dataloading.DistNodeDataLoader(
        graph, own, sampler, batch_size=BATCH // hosts, shuffle=True
    )
    model = torch.nn.parallel.DistributedDataParallel(Sage(graph.ndata["features"].shape[1]))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003, weight_decay=0.0005)
    times = []
    for inputs, seeds, blocks in itertools.islice(loader, WARM_UP + STEPS):
        logits = model(blocks, graph.ndata["features"][inputs])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, graph.ndata["labels"][seeds]).backward()
        optimizer.step()
        times.append(time.perf_counter())
    if graph.rank() == 0:
        (folder / "seconds").write_text(str((times[-1] - times[-1 - STEPS]) / STEPS))
    torch.distributed.barrier()


def main() -> None:
    role, shard, folder, hosts = sys.argv[1:]
    if role == "partition":
        partition(shard, Path(folder), int(hosts))
    elif role == "launch":
        launch(Path(folder), int(hosts))
    else:
        work(Path(folder), int(hosts))


if __name__ == "__main__":
    main()
