"""Runs every peer that can do a workload."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import jax
import torch

from peers.cub import WAITING_PEER, Cub
from peers.jobs import ordinary_jobs
from peers.ragged import ragged_jobs
from peers.report import Result
from peers.serving import serving_jobs
from peers.timing import as_jax_arrays, input_sets, replayed_us, waited_us, xla_us
from peers.workloads import all_workloads

WORKLOADS = all_workloads() | ordinary_jobs() | ragged_jobs() | serving_jobs()

# Many jobs are one function with other arguments. Past its limit, torch.compile would run them eagerly.
torch._dynamo.config.recompile_limit = len(WORKLOADS)


class Peers:
    def __init__(self, name: str) -> None:
        """Compiles the peers of this workload. One that fails here is reported when it is timed."""
        self._workload = workload = WORKLOADS[name]
        self._in_inductor = torch.compile(workload.in_torch, dynamic=False)
        self._in_xla = jax.jit(workload.in_jax) if workload.in_jax else None
        inputs = workload.make()
        with torch.no_grad(), suppress(Exception):
            self._in_inductor(*inputs)
        if self._in_xla:
            with suppress(Exception):
                jax.block_until_ready(self._in_xla(*as_jax_arrays(inputs)))
        del inputs
        torch.cuda.synchronize()
        torch.cuda.empty_cache()

    def add_times(self, result: Result, cub_library: Path | None) -> None:
        with torch.no_grad():
            for peer, timer in self._timers(result.workload, cub_library):
                try:
                    result.peers_us[peer] = timer()
                except Exception as error:  # A peer that cannot do the job is a result too.
                    result.failures[peer] = repr(error)[:200]
        torch.cuda.empty_cache()

    def _timers(self, name: str, cub_library: Path | None) -> Iterator[tuple[str, Callable[[], float]]]:
        sets = input_sets(self._workload.make)
        if self._workload.has_eager_form:
            yield "PyTorch eager", partial(replayed_us, self._workload.in_torch, sets)
        yield "torch.compile", partial(replayed_us, self._in_inductor, sets)
        if self._in_xla:
            yield "JAX", partial(xla_us, self._in_xla, sets)
        for peer, (job, prepare) in Cub(cub_library).jobs(name).items() if cub_library else ():
            timer = waited_us if peer == WAITING_PEER else replayed_us
            yield peer, partial(timer, job, [prepare(*inputs) for inputs in sets])
