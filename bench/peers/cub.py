"""CUB on the workloads that it has a call for."""

import ctypes
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from peers.workloads import TOP_K, Inputs, Job

# It reads the counts of small and large segments back to the host.
WAITING_PEER = "CUB segmented sort"


class Cub:
    def __init__(self, library: Path) -> None:
        """`library` is cub_calls.cu, compiled."""
        self._library = ctypes.CDLL(str(library.resolve()))

    def jobs(self, workload: str) -> dict[str, tuple[Job, Callable[..., Inputs]]]:
        """By peer: the job, and what makes its arguments from the workload's inputs before the timing."""
        if workload == "cumsum_flat":
            return {"CUB scan": (self._scan, lambda x: (x,))}
        if workload == "segsum_indices":
            return {"CUB by key": (self._scan_by_key, lambda x, offsets, ids: (ids, x))}
        if workload.startswith("segsum_"):
            return {
                "CUB by key": (self._scan_by_key, lambda x, offsets, ids: (ids.int(), x)),
                "CUB segmented": (self._segmented_scan, lambda x, offsets, ids: (offsets, x)),
            }
        if workload in TOP_K:
            return {"CUB top-k, unsorted": (lambda x: self._top_k(x, TOP_K[workload][2]), lambda x: (x,))}
        if workload == "compact":
            return {"CUB select": (self._select_positive, lambda x: (x,))}
        if workload.startswith("ragged_sort_"):
            return {WAITING_PEER: (self._segmented_sort, lambda x, offsets, ids: (offsets, x))}
        return {}

    def _call(self, name: str, *arguments: Tensor | int) -> None:
        function = getattr(self._library, name)
        words = [x if isinstance(x, int) else ctypes.c_void_p(x.data_ptr()) for x in arguments]
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        size = ctypes.c_size_t()
        status = function(None, ctypes.byref(size), stream, *words)
        scratch = torch.empty(max(size.value, 1), dtype=torch.uint8, device="cuda")
        status = status or function(ctypes.c_void_p(scratch.data_ptr()), ctypes.byref(size), stream, *words)
        if status != 0:
            raise RuntimeError(f"CUB's {name} failed with CUDA error {status}")

    def _scan(self, x: Tensor) -> Tensor:
        y = torch.empty_like(x)
        self._call("scan", x, y, len(x))
        return y

    def _scan_by_key(self, keys: Tensor, x: Tensor) -> Tensor:
        y = torch.empty_like(x)
        self._call(f"scan_by_key{8 * keys.element_size()}", keys, x, y, len(x))
        return y

    def _segmented_scan(self, offsets: Tensor, x: Tensor) -> Tensor:
        y = torch.empty_like(x)
        self._call("segmented_scan", offsets, x, y, len(offsets) - 1)
        return y

    def _select_positive(self, x: Tensor) -> tuple[Tensor, Tensor]:
        y, count = torch.empty_like(x), x.new_empty(1, dtype=torch.int32)
        self._call("select_positive", x, y, count, len(x))
        return y, count

    def _segmented_sort(self, offsets: Tensor, x: Tensor) -> Tensor:
        y = torch.empty_like(x)
        self._call("segmented_sort", offsets, x, y, len(x), len(offsets) - 1)
        return y

    def _top_k(self, x: Tensor, k: int) -> tuple[Tensor, Tensor]:
        values = x.new_empty(len(x), k)
        indices = torch.empty_like(values, dtype=torch.int32)
        self._call("top_k", x, values, indices, *x.shape, k)
        return values, indices
