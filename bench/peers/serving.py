"""The jobs that write in place or count, in plain PyTorch."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from peers.jobs import narrow
from peers.workloads import DEVICE, Inputs, Workload, uniform

TOKENS = 8192
SLOTS = 500000
EXPERTS = 256
PARAMETER_SHAPES = [(1016 + 12 * i, 840 - 8 * (i % 3)) if i % 2 == 0 else (1024,) for i in range(100)]


def kv_inputs() -> Inputs:
    return (
        *narrow((TOKENS, 48, 128), (2, 128), (SLOTS, 8, 128), (SLOTS, 8, 128)),
        *uniform((TOKENS, 1, 64), (TOKENS, 1, 64)),
        torch.arange(TOKENS, device=DEVICE) * 7919 % SLOTS,
    )


def kv_append(
    qkv: Tensor, gains: Tensor, keys: Tensor, values: Tensor, cos: Tensor, sin: Tensor, slots: Tensor
) -> object:
    def norm_and_rotate(x: Tensor, gain: Tensor) -> Tensor:
        low, high = functional.rms_norm(x, (128,), gain).split(64, 2)
        return torch.cat([low * cos - high * sin, high * cos + low * sin], 2).to(x.dtype)

    q, k, v = qkv.split([32, 8, 8], 1)
    keys[slots] = norm_and_rotate(k, gains[1])
    values[slots] = v
    return norm_and_rotate(q, gains[0])


def add_rmsnorm_fp8(residual: Tensor, x: Tensor, gain: Tensor) -> object:
    residual += x
    groups = functional.rms_norm(residual, gain.shape, gain).float().view(TOKENS, -1, 128)
    scales = groups.abs().amax(2, True).clamp(min=1e-6) / 448
    return scales, (groups * (1 / scales)).to(torch.float8_e4m3fn)


def adamw_in_place(*tensors: Tensor) -> object:
    count = len(PARAMETER_SHAPES)
    gradients, weights, means, squares = (list(tensors[i * count : (i + 1) * count]) for i in range(4))
    clip = (1 / torch.stack(torch._foreach_norm(gradients)).norm()).clamp(max=1)
    clipped = torch._foreach_mul(gradients, clip)
    torch._foreach_lerp_(means, clipped, 0.1)
    torch._foreach_mul_(squares, 0.999)
    torch._foreach_addcmul_(squares, clipped, clipped, 0.001)
    torch._foreach_mul_(weights, 1 - 1e-4)
    torch._foreach_addcdiv_(weights, means, torch._foreach_add(torch._foreach_sqrt(squares), 1e-8), -1e-3)
    return clip


def moe_align(ids: Tensor) -> object:
    ordered, inverse = ids.sort(stable=True)
    offsets = torch.searchsorted(ordered, torch.arange(EXPERTS + 1, device=DEVICE, dtype=ids.dtype))
    place = torch.arange(ids.numel(), device=DEVICE, dtype=ids.dtype)
    return offsets, torch.empty_like(ids).scatter(0, inverse, place), inverse


def serving_jobs() -> dict[str, Workload]:
    """By their names in kerf-bench."""
    return {
        "kv_append": Workload(kv_inputs, kv_append),
        "add_rmsnorm_fp8": Workload(
            partial(narrow, (TOKENS, 7168), (TOKENS, 7168), (7168,)), add_rmsnorm_fp8
        ),
        "adamw_in_place": Workload(partial(uniform, *PARAMETER_SHAPES * 4), adamw_in_place),
        "moe_align": Workload(
            lambda: (torch.randint(EXPERTS, (131072,), device=DEVICE, dtype=torch.int32),), moe_align
        ),
    }
