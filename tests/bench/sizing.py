"""The formulas of graphshard-performance(7) for a rank's memory and traffic, and projections."""

import math
from dataclasses import dataclass

FIXED = 30e6  # the program, its libraries and MPI


@dataclass
class GraphJob:
    nodes: float
    edges: float
    features: int
    classes: int
    ranks: int
    cut: float  # the share of edges between parts
    hidden: int = 16
    fan_out: tuple[int, ...] = (10, 25)
    batch: int = 1000
    cache: float = 64 * 2**20
    number: int = 4  # bytes in a feature

    def remote(self) -> float:
        """The share of a sample's inputs that other ranks own."""
        return min(1 - (1 - self.cut) ** len(self.fan_out), 1 - 1 / self.ranks)

    def targets(self) -> float:
        return self.batch / self.ranks * math.prod(1 + f for f in self.fan_out[1:])

    def fetched(self) -> float:
        rows = self.remote() * self.targets() * (1 + self.fan_out[0])
        return rows * (self.number * self.features + 4)

    def memory(self) -> float:
        nodes, edges = self.nodes / self.ranks, self.edges / self.ranks
        row, halo = self.number * self.features, min(self.cut * edges, self.nodes - nodes)
        kept = self.hidden * min(len(self.fan_out) - 1, 2) + min(self.hidden, self.classes)
        share = nodes * (row + 41 + 4 * kept) + 4 * edges + 24 * halo + min(self.cache, halo * row)
        window = min(max((nodes * row + 4 * edges) / 6, 2**20), 2**26) if self.ranks > 1 else 0
        step = 8 * self.targets() * (self.features + self.hidden)
        step += max(4 * self.fetched(), 2 * window)
        return share + step + self.nodes / 8 + FIXED

    def traffic(self) -> float:
        """In a step, without the cache."""
        widths = [self.features, *[self.hidden] * (len(self.fan_out) - 1), self.classes]
        weights = sum(2 * i * o + o for i, o in zip(widths, widths[1:]))
        return self.fetched() + 8 * weights * (1 - 1 / self.ranks)


@dataclass
class TriplesJob:
    entities: float
    relations: float
    triples: float
    width: int
    ranks: int
    cut: float
    batch: int = 1000

    def memory(self) -> float:
        rows = (self.entities + self.relations) * (4 * self.width + 8)
        return (rows + 16 * self.triples) / self.ranks + FIXED

    def traffic(self) -> float:
        """For one of the rank's batches, with as many negatives as triples."""
        relations = min(self.batch, self.relations) * (1 - 1 / self.ranks)
        return (2 * self.cut * self.batch + relations) * (8 * self.width + 8)


def main() -> None:
    papers = (111_059_956, 2 * 1_615_685_872, 128, 172, 64, 0.25)
    jobs: dict[str, GraphJob | TriplesJob] = {
        "ogbn-papers100M": GraphJob(*papers, batch=64_000),
        "with 3 layers of 256": GraphJob(*papers, 256, (5, 10, 15), 64_000),
        "Freebase": TriplesJob(86_054_151, 14_824, 338_586_276, 400, 64, 0.25),
    }
    for name, job in jobs.items():
        print(f"{name}: {job.memory() / 1e9:.1f} GB a rank, {job.traffic() / 1e6:.1f} MB a step")


if __name__ == "__main__":
    main()
