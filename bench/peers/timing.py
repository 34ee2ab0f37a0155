"""GPU time per call, by the method of kerf-bench."""

import statistics
import time
from collections.abc import Callable

import jax
import torch

from peers.workloads import Inputs, Job

ROTATION_BYTES = 256 << 20
SLOW_SECONDS = 0.1


def input_sets(make: Callable[[], Inputs]) -> list[Inputs]:
    """Enough of them that the L2 cache holds none."""
    first = make()
    size = sum(x.nbytes for x in first)
    count = min(128, max(2, -(-ROTATION_BYTES // size)))
    return [first, *(make() for _ in range(count - 1))]


def replayed_us(job: Job, sets: list[Inputs]) -> float:
    """The median over replays of a CUDA graph whose calls keep their own outputs, or one slow call."""
    seconds = 0.0
    for inputs in sets[:3]:
        began = time.perf_counter()
        job(*inputs)
        torch.cuda.synchronize()
        seconds = time.perf_counter() - began
    if seconds > SLOW_SECONDS:
        return seconds * 1e6
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kept = [job(*inputs) for inputs in sets * max(1, 8 // len(sets))]
    times: list[float] = []
    for _ in range(11):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1e3 / len(kept))
    return statistics.median(times[2:])


def waited_us(job: Job, sets: list[Inputs]) -> float:
    """For a job that waits for the GPU, and so cannot be captured: the median by the host's clock."""
    times: list[float] = []
    for inputs in sets * 5:
        began = time.perf_counter()
        job(*inputs)
        torch.cuda.synchronize()
        times.append((time.perf_counter() - began) * 1e6)
    return statistics.median(times)


def as_jax_arrays(inputs: Inputs) -> list[jax.Array]:
    return [jax.numpy.asarray(x.cpu().numpy()) for x in inputs]


def xla_us(compiled: Job, sets: list[Inputs]) -> float:
    """JAX cannot be captured. This is the sum of its kernels' durations, without the gaps between them."""
    arrays = [as_jax_arrays(inputs) for inputs in sets[:8]]
    jax.block_until_ready([compiled(*inputs) for inputs in arrays[:3]])
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as trace:
        jax.block_until_ready([compiled(*inputs) for inputs in arrays])
    kernels = [event for event in trace.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    return float(sum(event.device_time for event in kernels)) / len(arrays)
