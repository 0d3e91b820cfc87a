"""The fastest tools we know for each job, from a text file to a text file.

usage: peers.py pagerank|recommend|degrees GRAPH OUT [SOURCE]

They are spared what hoprank must do: they check nothing, expect no repeated link, and leave their rows unsorted.
"""

import os
import sys
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import polars as pl
from scipy import sparse

DAMPING = 0.85
L1_ERROR = 1e-8
TOP = 10


@dataclass
class Graph:
    ids: pl.Series
    sources: npt.NDArray[np.int32]
    targets: npt.NDArray[np.int32]


def load(path: str) -> Graph:
    with open(path, "rb") as file:
        first = file.readline().split()[0]
    is_numeric = first.isdigit() and int(first) < 2**31
    id_type = pl.Int32 if is_numeric else pl.Categorical
    table = pl.read_csv(path, has_header=False, separator="\t", schema=dict.fromkeys(["source", "target"], id_type))
    sources, targets = (column.to_physical().to_numpy() for column in table)
    if not is_numeric:
        return Graph(pl.Categories().to_series(), sources, targets)
    present = np.zeros(int(max(sources.max(), targets.max())) + 1, np.bool_)
    present[sources] = True
    present[targets] = True
    ids = present.nonzero()[0]
    if len(ids) < len(present):
        numbers = present.cumsum(dtype=np.int32) - 1
        sources, targets = numbers[sources], numbers[targets]
    return Graph(pl.Series(ids), sources, targets)


def power_method(graph: Graph, error: float) -> tuple[npt.NDArray[np.float64], int]:
    """The ranks to a proven L1 error, and the iterations that they took."""
    size = len(graph.ids)
    shares = DAMPING / np.bincount(graph.sources)[graph.sources]
    step = sparse.csr_array((shares, (graph.targets, graph.sources)), shape=(size, size))
    ranks, iterations = np.full(size, 1 / size), 0
    while True:
        previous, ranks, iterations = ranks, step @ ranks, iterations + 1
        ranks += (1 - ranks.sum()) / size
        if np.abs(ranks - previous).sum() * DAMPING / (1 - DAMPING) <= error:
            return ranks, iterations


def pagerank(graph: Graph) -> pl.DataFrame:
    """SciPy's sparse product in the power method, to the same proven error as ours."""
    return pl.DataFrame({"node": graph.ids, "rank": power_method(graph, L1_ERROR)[0]})


def recommend(graph: Graph) -> pl.DataFrame:
    """sparse_dot_topn on all cores. One more term in the product sinks the user and its friends below zero."""
    from sparse_dot_topn import sp_matmul_topn

    size, proper = len(graph.ids), graph.sources != graph.targets
    ends = (graph.sources[proper], graph.targets[proper])
    named = sparse.csr_matrix((np.ones(len(ends[0]), np.bool_), ends), shape=(size, size))
    friends, self = (named + named.T).astype(np.int32), sparse.identity(size, dtype=np.int32, format="csr")
    voters = sparse.hstack([friends, self], format="csr")
    votes = sparse.vstack([friends, (friends + self) * -size], format="csr")
    best = sp_matmul_topn(voters, votes, top_n=TOP, threshold=0, n_threads=len(os.sched_getaffinity(0))).tocoo()
    return pl.DataFrame({"user": graph.ids[best.row], "candidate": graph.ids[best.col], "score": best.data})


def degrees(graph: Graph, source: str) -> pl.DataFrame:
    """SciPy's breadth-first order, cut into degrees by where each node's predecessor stands."""
    from scipy.sparse.csgraph import breadth_first_order

    size, start = len(graph.ids), graph.ids.cast(pl.String).index_of(source)
    links = sparse.csr_array((np.ones(len(graph.sources)), (graph.sources, graph.targets)), shape=(size, size))
    order, predecessors = breadth_first_order(links, start, directed=False)
    place = np.empty(size, np.int32)
    place[order] = np.arange(len(order))
    parent_places, ends = place[predecessors[order[1:]]], [0]
    while ends[-1] < len(parent_places):
        ends.append(int(np.searchsorted(parent_places, ends[-1], side="right")))
    degree = np.repeat(np.arange(1, len(ends)), np.diff(ends))
    return pl.DataFrame({"source": source, "node": graph.ids[order[1:]], "degree": degree})


def main(job: str, path: str, out: str, source: str = "") -> None:
    graph = load(path)
    rows = degrees(graph, source) if job == "degrees" else {"pagerank": pagerank, "recommend": recommend}[job](graph)
    rows.write_csv(out, include_header=False, separator="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
