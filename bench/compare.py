#!/usr/bin/env python3
"""Times kerf and its peers side by side on one GPU, and writes results.json, table.md and chart.svg."""

import argparse
import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

from peers.report import Result, chart, table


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


def time_peers(results: list[Result], cccl: Path | None, folder: Path) -> None:
    # JAX would take most of the GPU's memory. Nothing before this point needs either framework.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    from peers.cub import Cub
    from peers.measure import add_peers

    cub = Cub(cccl, folder) if cccl else None
    for result in results:
        add_peers(result, cub)
        print(result.workload, *(f"{peer} {time:.1f}," for peer, time in result.peers_us.items()), flush=True)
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
    options = parser.parse_args()
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        if options.results:
            results = [Result(**row) for row in json.loads(options.results.read_bytes())]
        else:
            results = time_kerf(options.bench, options.workloads, options.out)
        write(results, options.out)
        if not options.results:
            time_peers(results, options.cccl, options.out)
    except (OSError, ImportError, TypeError, ValueError, subprocess.CalledProcessError) as error:
        print(f"compare.py: {error}", file=sys.stderr)
        return 1
    print(table(results), end="")
    return 0


if __name__ == "__main__":
    sys.exit(main())
