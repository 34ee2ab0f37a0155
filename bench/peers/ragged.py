"""The jobs that change, sort and search segments, in plain PyTorch. None waits for a size."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from peers.jobs import narrow, random_segments, topk_2048
from peers.workloads import DEVICE, Inputs, Workload, normal, rays, render, uniform

ROWS = 1 << 19
ELEMENTS = 1 << 24
TOPK_CAPACITY = 163840


def integers() -> Inputs:
    return (torch.randint(-1000, 1000, (ELEMENTS,), device=DEVICE),)


def two_layouts(n: int, mean_length: int) -> Inputs:
    return random_segments(n, n // mean_length) + random_segments(n, n // mean_length)


def joined_places(a_offsets: Tensor, a_ids: Tensor, b_offsets: Tensor, b_ids: Tensor) -> Inputs:
    place = torch.arange(a_ids.numel(), device=DEVICE)
    return place + b_offsets[a_ids], place + a_offsets[b_ids + 1]


def ragged_cat(a: Tensor, b: Tensor, *layouts: Tensor) -> object:
    joined = a.new_empty(2 * a.shape[0], *a.shape[1:])
    of_a, of_b = joined_places(*layouts)
    joined[of_a] = a
    joined[of_b] = b
    return joined, layouts[0] + layouts[2]


def ragged_split(x: Tensor, *layouts: Tensor) -> object:
    return [x[places] for places in joined_places(*layouts)]


def ragged_take(x: Tensor, order: Tensor, offsets: Tensor, ids: Tensor) -> object:
    lengths = offsets.diff()[order]
    taken = functional.pad(lengths.cumsum(0), (1, 0))
    shifts = (offsets[order] - taken[:-1]).repeat_interleave(lengths, output_size=ELEMENTS)
    return x[torch.arange(ELEMENTS, device=DEVICE) + shifts], taken


def compact(x: Tensor) -> object:
    return x[torch.nonzero_static(x > 0, size=x.numel() * 9 // 16, fill_value=0)[:, 0]]


def ragged_sort(x: Tensor, offsets: Tensor, ids: Tensor) -> object:
    values, order = x.sort()
    return values[ids[order].int().sort(stable=True).indices]


def sorter(mean_length: int) -> Workload:
    return Workload(
        lambda: uniform((ELEMENTS,)) + random_segments(ELEMENTS, ELEMENTS // mean_length), ragged_sort
    )


def spaced_rows() -> Inputs:
    lengths = 6144 + torch.arange(64, device=DEVICE) * 2731 % 4096
    return *normal((64 * TOPK_CAPACITY,)), functional.pad(lengths.cumsum(0), (1, 0))


def ragged_topk(x: Tensor, offsets: Tensor) -> object:
    places = offsets[:-1, None] + torch.arange(TOPK_CAPACITY, device=DEVICE)
    return topk_2048(torch.where(places < offsets[1:, None], x[places], -torch.inf))


def resample(edges: Tensor, weights: Tensor, draws: Tensor) -> object:
    ends = weights.cumsum(1)
    u = draws * ends[:, -1:]
    at = torch.searchsorted(ends, u).clamp(max=255)
    end = edges.gather(1, at + 1)
    return end - (end - edges.gather(1, at)) * (ends.gather(1, at) - u) / weights.gather(1, at)


def ragged_jobs() -> dict[str, Workload]:
    """By their names in kerf-bench."""
    return {
        "ragged_cat": Workload(lambda: narrow((ROWS, 256), (ROWS, 256)) + two_layouts(ROWS, 128), ragged_cat),
        "ragged_split": Workload(lambda: narrow((2 * ROWS, 256)) + two_layouts(ROWS, 128), ragged_split),
        "ragged_cat_ids": Workload(lambda: integers() + integers() + two_layouts(ELEMENTS, 32), ragged_cat),
        "ragged_take": Workload(
            lambda: (*integers(), torch.randperm(ROWS, device=DEVICE), *random_segments(ELEMENTS, ROWS)),
            ragged_take,
        ),
        "compact": Workload(partial(normal, (1 << 26,)), compact),
        "ragged_sort_short": sorter(32),
        "ragged_sort_long": sorter(1024),
        "ragged_topk": Workload(spaced_rows, ragged_topk),
        # PyTorch has no way to skip spare capacity unless the host knows the size, so it gets exact buffers.
        "render_spare": Workload(partial(rays, ELEMENTS), render),
        "topk_2048_unsorted": Workload(partial(normal, (256, 65536)), partial(topk_2048, in_order=False)),
        "resample": Workload(partial(uniform, (1 << 16, 257), (1 << 16, 256), (1 << 16, 96)), resample),
    }
