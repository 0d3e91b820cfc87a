"""Generates the benchmark's graphs: tab-separated links, none repeated.

usage: graphs.py NAME[-urls|-wide|-uuids] SEED OUT
"""

import sys
import uuid
from collections.abc import Callable

import numpy as np
import numpy.typing as npt
import polars as pl

Nodes = npt.NDArray[np.int64]
Links = tuple[Nodes, Nodes]


def kronecker(scale: int, rng: np.random.Generator) -> Links:
    """Skewed degrees and no locality, with Graph500's quadrant probabilities and 16 links a node."""
    count = 16 * 2**scale
    sources, targets = np.zeros(count, np.int64), np.zeros(count, np.int64)
    quadrants = np.repeat(np.arange(4, dtype=np.uint8), [57, 19, 19, 5])
    for bit in range(scale):
        quadrant = quadrants[rng.integers(100, size=count, dtype=np.uint8)].astype(np.int64)
        sources |= (quadrant >> 1) << bit
        targets |= (quadrant & 1) << bit
    return relabelled((sources, targets), 2**scale, rng)


def towns(rng: np.random.Generator) -> Links:
    """A million people, each naming ten others who live close by on a line. There are no hubs."""
    people = 1_000_000
    sources = np.tile(np.arange(people), 10)
    distances = np.ceil(rng.exponential(100, len(sources))).astype(np.int64) * rng.choice([-1, 1], len(sources))
    return relabelled((sources, (sources + distances) % people), people, rng)


def sites(rng: np.random.Generator) -> Links:
    """A crawl: sites of very different sizes, whose pages link to a shared menu and to their neighbours.

    Few links leave a site, so PageRank converges slowly, and the menus of large sites are hubs.
    """
    sizes = np.minimum(rng.pareto(0.9, 3000) * 10 + 5, 20_000).astype(np.int64)
    sizes = sizes[np.cumsum(sizes) <= 400_000]
    first, size = np.repeat(np.cumsum(sizes) - sizes, sizes), np.repeat(sizes, sizes)
    pages = np.flatnonzero(rng.random(len(first)) < 0.8)
    first, size = first[pages], size[pages]
    menu = [first + item for item in range(4)]
    near = [first + (pages - first + rng.integers(-30, 30, len(pages))) % size for _ in range(7)]
    far = np.where(rng.random(len(pages)) < 0.05, rng.choice(first, len(pages)), first)
    return np.tile(pages, 12), np.concatenate([*menu, *near, far])


def idols(rng: np.random.Generator) -> Links:
    """200 celebrities who all know each other, and half a million fans who each know five, the famous more often."""
    celebrities, fans = 200, 500_000
    fame = (np.arange(celebrities) + 0.5) ** -0.5
    known = rng.choice(celebrities, 5 * fans, p=fame / fame.sum())
    among = np.argwhere(np.tri(celebrities, k=-1))
    sources = np.concatenate([among[:, 0], np.tile(np.arange(fans), 5) + celebrities])
    return relabelled((sources, np.concatenate([among[:, 1], known])), celebrities + fans, rng)


def star(_: np.random.Generator) -> Links:
    leaves = np.arange(1_000_000) + 1
    return np.zeros_like(leaves), leaves


def relabelled(links: Links, nodes: int, rng: np.random.Generator) -> Links:
    labels, order = rng.permutation(nodes), rng.permutation(len(links[0]))
    return labels[links[0][order]], labels[links[1][order]]


GENERATORS: dict[str, Callable[[np.random.Generator], Links]] = {
    "kron15": lambda rng: kronecker(15, rng),
    "kron17": lambda rng: kronecker(17, rng),
    "kron19": lambda rng: kronecker(19, rng),
    "kron20": lambda rng: kronecker(20, rng),
    "kron23": lambda rng: kronecker(23, rng),
    "towns": towns,
    "sites": sites,
    "idols": idols,
    "star": star,
}


def spellings(kind: str, count: int, rng: np.random.Generator) -> pl.Series:
    """An ID of this kind for each of so many nodes."""
    if kind == "wide":
        return pl.Series(rng.integers(2**62, 2**63, count))
    if kind == "uuids":
        return pl.Series([str(uuid.UUID(bytes=rng.bytes(16), version=4)) for _ in range(count)])
    return pl.Series([{"urls": "https://www.example.com/catalogue/item-"}[kind] + str(node) for node in range(count)])


def main(name: str, seed: str, out: str) -> None:
    (shape, _, kind), rng = name.partition("-"), np.random.default_rng(int(seed))
    sources, targets = GENERATORS[shape](rng)
    links = pl.DataFrame({"source": sources, "target": targets}).filter(pl.col("source") != pl.col("target"))
    links = links.unique(maintain_order=True)
    if shape == "sites":
        links = links.sort("source", "target")
    if kind:
        ids = spellings(kind, int(max(sources.max(), targets.max())) + 1, rng)
        links = pl.DataFrame({end: ids[links[end]] for end in links.columns})
    links.write_csv(out, include_header=False, separator="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
