"""Times hoprank from PATH beside the fastest peer for each job, checks the answers, and prints a table.

Generating, racing and comparing all happen in child processes. A child's peak memory starts at its parent's, so this
one has to stay small.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
PEERS = {"pagerank": "SciPy", "recommend": "sparse_dot_topn", "degrees": "SciPy"}
WORKLOADS = [
    "pagerank sites",
    "pagerank sites-urls",
    "pagerank kron20",
    "pagerank kron20-wide",
    "pagerank kron19-uuids",
    "pagerank towns",
    "recommend sites",
    "recommend kron17",
    "recommend towns",
    "recommend towns-wide",
    "degrees kron20",
    "degrees towns",
]


@dataclass
class Measure:
    seconds: float
    mebibytes: float


@dataclass
class Race:
    workload: str
    ours: Measure
    peer: Measure

    @property
    def speedup(self) -> float:
        return self.peer.seconds / self.ours.seconds


def python(script: str, *arguments: object) -> list[str]:
    return [sys.executable, str(HERE / script), *map(str, arguments)]


def measure(command: list[str]) -> Measure:
    """The wall time of a whole process, and the peak of the largest among it and its children."""
    start = time.perf_counter()
    child = subprocess.Popen(command)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return Measure(time.perf_counter() - start, usage.ru_maxrss / 1024)


def median(measures: list[Measure]) -> Measure:
    return Measure(statistics.median(m.seconds for m in measures), statistics.median(m.mebibytes for m in measures))


def graph_file(name: str, seed: int, cache: Path) -> Path:
    if Path(name).is_file():
        return Path(name)
    path = cache / f"{name}-{seed}.tsv"
    if not path.exists():
        unfinished = path.with_suffix(".new")
        subprocess.run(python("graphs.py", name, seed, unfinished), check=True)
        unfinished.replace(path)
    return path


def first_node(graph: Path) -> str:
    with graph.open() as file:
        return file.readline().split("\t")[0]


def command_line(description: str, workload: str = "JOB GRAPH [OPTION...]") -> argparse.ArgumentParser:
    """The arguments that every benchmark takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("workloads", nargs="*", help=f"'{workload}'; GRAPH is a generated one or a TSV file")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the graphs and the results")
    parser.add_argument("--seed", type=int, default=1)
    return parser


def race(workload: str, seed: int, runs: int, cache: Path) -> Race:
    job, name, *options = workload.split()
    graph, our_rows, peer_rows = graph_file(name, seed, cache), cache / "ours.tsv", cache / "peer.tsv"
    source = first_node(graph)
    task = {"pagerank": ["--tolerance", "1e-8"], "recommend": ["--top", "10"], "degrees": ["--from", source]}[job]
    ours, peer = [], []
    for _ in range(runs):
        for rows in (our_rows, peer_rows):
            rows.unlink(missing_ok=True)
        peer.append(measure(python("peers.py", job, graph, peer_rows, source)))
        ours.append(measure(["hoprank", job, str(graph), *task, *options, "--quiet", "--output", str(our_rows)]))
    subprocess.run(python("compare.py", job, our_rows, peer_rows), check=True, stdout=subprocess.DEVNULL)
    return Race(" ".join([job, Path(name).stem, *options]), median(ours), median(peer))


def draw(races: list[Race], path: Path) -> None:
    import matplotlib

    matplotlib.use("svg")
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "hoprank"})
    figure, axes = pyplot.subplots(figsize=(8, 1 + 0.3 * len(races)), layout="constrained")
    speedups = [race.speedup for race in races]
    colors = ["#2b6cb0" if speedup >= 1 else "#c05621" for speedup in speedups]
    bars = axes.barh([race.workload for race in races], [speedup - 1 for speedup in speedups], left=1, color=colors)
    axes.bar_label(bars, [f"{speedup:.1f}x" for speedup in speedups], padding=3)
    axes.set(xscale="log", xlim=(min(0.9, *speedups) / 1.6, max(speedups) * 1.6), xlabel="the peer's time over ours")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--also", action="append", default=[], help="a workload to add to the usual ones")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)

    print("| Workload | Peer | Peer's time | Ours | Speed-up | Peer's memory | Ours |\n|---|---|--:|--:|--:|--:|--:|")
    races = []
    for workload in (args.workloads or WORKLOADS) + args.also:
        result = race(workload, args.seed, args.runs, args.cache)
        races.append(result)
        times = f"{result.peer.seconds:.2f} s | {result.ours.seconds:.2f} s | {result.speedup:.1f}x"
        memory = f"{result.peer.mebibytes:.0f} MiB | {result.ours.mebibytes:.0f} MiB"
        print(f"| `{result.workload}` | {PEERS[workload.split()[0]]} | {times} | {memory} |", flush=True)
    draw(races, args.cache / "speedup.svg")


if __name__ == "__main__":
    main()
