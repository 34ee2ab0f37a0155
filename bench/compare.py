#!/usr/bin/env python3
"""Times kerf and its peers side by side on one GPU, and writes results.json, table.md and chart.svg."""

import argparse
import dataclasses
import json
import os
import subprocess
import sys
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import compress, cycle, islice
from multiprocessing import get_context
from pathlib import Path
from typing import TYPE_CHECKING

from peers.report import Result, chart, headline, table

if TYPE_CHECKING:
    from peers.measure import Peers


def time_kerf(bench: Path, workloads: list[str], folder: Path) -> list[Result]:
    lines = folder / "kerf.jsonl"
    subprocess.run([bench.resolve(), f"--json={lines}", *workloads], check=True)
    return [Result(**json.loads(line)) for line in lines.read_text().splitlines()]


def write(results: list[Result], folder: Path) -> None:
    (folder / "results.json").write_text(
        json.dumps([dataclasses.asdict(r) for r in results], indent=1) + "\n"
    )
    (folder / "table.md").write_text(table(results), encoding="utf-8")
    (folder / "chart.svg").write_text(chart(results), encoding="utf-8")


def build_cub(cccl: Path, folder: Path) -> Path:
    library = folder / "cub_calls.so"
    source = Path(__file__).parent / "peers" / "cub_calls.cu"
    flags = ["-std=c++20", "-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC", f"-I{cccl}"]
    subprocess.run(["nvcc", *flags, source, "-o", library], check=True)
    return library


# In a worker: the peers that it has compiled, by workload.
compiled: dict[str, "Peers"] = {}


def compile_peers(workload: str) -> bool:
    """Whether the workload has any. Only the workers load the frameworks."""
    from peers.measure import WORKLOADS, Peers

    if workload in WORKLOADS:
        compiled[workload] = Peers(workload)
    return workload in compiled


def with_peers(result: Result, cub_library: Path | None) -> Result:
    compiled[result.workload].add_times(result, cub_library)
    return result


def time_peers(results: list[Result], cub_library: "Future[Path] | None", jobs: int, folder: Path) -> None:
    """Compiling takes most of the time, so workers do it side by side. Then one at a time has the GPU."""
    # JAX would take most of the GPU's memory, and each worker would start a compiler for every core.
    os.environ.setdefault("XLA_PYTHON_CLIENT_ALLOCATOR", "platform")
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    with ExitStack() as stack:
        pools = [stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for _ in range(jobs)]
        workers = list(islice(cycle(pools), len(results)))
        pending = [w.submit(compile_peers, r.workload) for w, r in zip(workers, results, strict=True)]
        has_peers = [future.result() for future in pending]
        library = cub_library.result() if cub_library else None
        for i in compress(range(len(results)), has_peers):
            results[i] = result = workers[i].submit(with_peers, results[i], library).result()
            print(result.workload, *(f"{peer} {us:.1f}," for peer, us in result.peers_us.items()), flush=True)
            write(results, folder)  # A run that is cut short keeps what it has.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="as for kerf-bench; all of them if none is named")
    parser.add_argument(
        "--bench", type=Path, default=Path("build/bin/kerf-bench"), help="default: %(default)s"
    )
    parser.add_argument(
        "--cccl", type=Path, help="the folder with cub/ of CCCL 3.5 or later; without it, no CUB"
    )
    parser.add_argument("--out", type=Path, default=Path("build/compare"), help="default: %(default)s")
    parser.add_argument(
        "--results", type=Path, help="draw the results.json of an earlier run, and time nothing"
    )
    parser.add_argument(
        "--jobs", type=int, default=4, help="processes that compile the peers; default: %(default)s"
    )
    options = parser.parse_args()
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        if options.results:
            results = [Result(**row) for row in json.loads(options.results.read_bytes())]
            write(results, options.out)
        else:
            with ThreadPoolExecutor() as background:
                cub = background.submit(build_cub, options.cccl, options.out) if options.cccl else None
                results = time_kerf(options.bench, options.workloads, options.out)
                write(results, options.out)
                time_peers(results, cub, options.jobs, options.out)
    except (OSError, ImportError, TypeError, ValueError, subprocess.CalledProcessError) as error:
        print(f"compare.py: {error}", file=sys.stderr)
        return 1
    print(table(results), headline(results), sep="\n", end="")
    return 0


if __name__ == "__main__":
    sys.exit(main())
