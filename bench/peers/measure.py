"""Runs every peer that can do a workload."""

from collections.abc import Callable, Iterator
from functools import partial

import torch

from peers.cub import Cub
from peers.jobs import ordinary_jobs
from peers.report import Result
from peers.timing import inductor_us, input_sets, replayed_us, xla_us
from peers.workloads import Workload, all_workloads


def timers(name: str, workload: Workload, cub: Cub | None) -> Iterator[tuple[str, Callable[[], float]]]:
    sets = input_sets(workload.make)
    if workload.has_eager_form:
        yield "PyTorch eager", partial(replayed_us, workload.in_torch, sets)
    yield "torch.compile", partial(inductor_us, workload.in_torch, sets)
    if workload.in_jax:
        yield "JAX", partial(xla_us, workload.in_jax, sets)
    for peer, (job, prepare) in cub.jobs(name).items() if cub else ():
        yield peer, partial(replayed_us, job, [prepare(*inputs) for inputs in sets])


def add_peers(result: Result, cub: Cub | None) -> None:
    workload = (all_workloads() | ordinary_jobs()).get(result.workload)
    if workload is None:
        return
    with torch.no_grad():
        for peer, timer in timers(result.workload, workload, cub):
            try:
                result.peers_us[peer] = timer()
            except Exception as error:  # A peer that cannot do the job is a result too.
                result.failures[peer] = repr(error)[:200]
    torch.cuda.empty_cache()
