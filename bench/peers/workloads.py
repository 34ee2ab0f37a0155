"""The workloads in plain PyTorch and JAX. Where those have no ragged op, a job is what their users write."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import torch
from torch import Tensor
from torch._higher_order_ops.associative_scan import associative_scan

Inputs = tuple[Tensor, ...]
Job = Callable[..., object]
# A tensor of either framework.
Array = Any
Cat = Callable[[list[Array], int], Array]

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
LARGE = 1 << 26
# Rows, length and k.
TOP_K = {
    "topk_rows": (4096, 4096, 32),
    "topk_vocab": (64, 128256, 50),
    "topk_vocab_one": (1, 128256, 50),
    "topk_flat": (1, 1 << 24, 1024),
}
FEATURE_WIDTHS = [(4, 8, 16, 32, 64, 128)[i * 7 % 6] for i in range(240)]


@dataclass(frozen=True)
class Workload:
    make: Callable[[], Inputs]
    in_torch: Job
    in_jax: Job | None = None
    has_eager_form: bool = True


def normal(*shapes: tuple[int, ...], dtype: torch.dtype = torch.float32) -> Inputs:
    return tuple(torch.randn(shape, device=DEVICE, dtype=dtype) for shape in shapes)


def uniform(*shapes: tuple[int, ...]) -> Inputs:
    return tuple(torch.rand(shape, device=DEVICE) for shape in shapes)


def pieces(x: Array, widths: list[int]) -> list[Array]:
    return [x[:, sum(widths[:i]) : sum(widths[: i + 1])] for i in range(len(widths))]


def split_cat(cat: Cat, x: Array, y: Array, z: Array) -> object:
    parts = pieces(cat([x, y], 1), [32] * 8)
    return cat([cat(parts, 1), cat([parts[0], z], 1)], 1)


def split_cat_partial(cat: Cat, x1: Array, x2: Array, y: Array, z: Array) -> object:
    a = pieces(x1, [96] * 21)
    return cat([z, *a[0:6], *a[15:18], y, *a[10:15], y, *pieces(x2, [96] * 4), z], 1)


def select_cat(cat: Cat, x: Array, y: Array) -> object:
    picks = [(x, range(6)), (x, range(5)), (x, range(0, 6, 2)), (y, range(5))]
    return tuple(cat([source[:, i] for i in rows], 1) for source, rows in picks)


def view_cat(cat: Cat, x: Array) -> object:
    views = [x[i : i + 1].reshape(8, 96) for i in range(7)]
    return cat([views[0], cat([views[0], cat(views, 1)], 1)], 1)


def regroup(cat: Cat, *tables: Array) -> object:
    features = [
        x for i, table in enumerate(tables) for x in pieces(table, FEATURE_WIDTHS[80 * i : 80 * i + 80])
    ]
    order = [features[i * 77 % 240] for i in range(240)]
    return cat(order[:120], 1), cat(order[120:], 1)


def cat_odd(cat: Cat, *columns: Array) -> object:
    return cat(list(columns), 1)


def list_add(x0: Array, x1: Array, x2: Array, y: Array, z: Array) -> object:
    total = y
    for x in (x0, x1, x2):
        total = total + x + 0.1
    return total, z + y, total + (z + y)


def qkv_rope(qkv: Tensor, q_gain: Tensor, k_gain: Tensor, cos: Tensor, sin: Tensor) -> object:
    def heads(x: Tensor, gain: Tensor) -> Tensor:
        x = x.reshape(x.shape[0], -1, 128).float()
        x = x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6) * gain
        low, high, c, s = x[..., :64], x[..., 64:], cos[:, None], sin[:, None]
        return torch.cat([low * c - high * s, high * c + low * s], -1).to(qkv.dtype)

    q, k, v = qkv.split([4096, 1024, 1024], 1)
    return heads(q, q_gain), heads(k, k_gain), v.contiguous()


def segments(kind: str, n: int) -> Inputs:
    """The offsets of kerf-bench, and each element's segment, which only the peers get."""
    mixed = (torch.arange(n // 8 + 1, device=DEVICE) * 2654435761 >> 7) & 0xFFFF
    lengths = {"uniform": mixed * 0 + 8192, "short": mixed % 65, "skewed": (1 << 20) // (mixed + 1)}[kind]
    ends = lengths.cumsum(0)
    offsets = torch.cat([ends.new_zeros(1), ends[ends < n], ends.new_full((1,), n)])
    return offsets, torch.repeat_interleave(offsets.diff())


def segmented_sum(x: Tensor, offsets: Tensor, ids: Tensor) -> Tensor:
    """One cumsum less each segment's base, which loses digits as the total grows."""
    total = x.cumsum(0)
    return total - (total - x)[offsets[:-1].clamp(max=x.numel() - 1)][ids]


def jax_segmented_sum(x: Array, offsets: Array, ids: Array) -> object:
    def combine(earlier: Array, later: Array) -> object:
        return earlier[0] | later[0], jax.numpy.where(later[0], later[1], earlier[1] + later[1])

    heads = jax.numpy.concatenate([jax.numpy.ones(1, bool), ids[1:] != ids[:-1]])
    return jax.lax.associative_scan(combine, (heads, x))[1]


def rays(n: int) -> Inputs:
    starts, sigma, rgb = uniform((n,), (n,), (n, 3))
    return starts, starts + 0.01, sigma * 10, rgb, *segments("short", n)


def render(starts: Tensor, ends: Tensor, sigma: Tensor, rgb: Tensor, offsets: Tensor, ids: Tensor) -> object:
    def per_ray(x: Tensor) -> Tensor:
        return x.new_zeros(offsets.numel() - 1, *x.shape[1:]).index_add_(0, ids, x)

    tau = sigma * (ends - starts)
    weight = torch.exp(tau - segmented_sum(tau, offsets, ids)) * (1 - torch.exp(-tau))
    return per_ray(weight[:, None] * rgb), per_ray(weight), per_ray(weight * (starts + ends) / 2)


def bags(n: int) -> Inputs:
    items = torch.randint(1 << 22, (n,), device=DEVICE)
    return *normal((1 << 22, 128), dtype=torch.half), items, segments("short", n)[0]


def jagged_pool(table: Tensor, items: Tensor, offsets: Tensor) -> object:
    return torch.nn.functional.embedding_bag(items, table, offsets, mode="sum", include_last_offset=True)


def compose_affine(earlier: Array, later: Array) -> object:
    return earlier[0] * later[0], earlier[1] * later[0] + later[1]


def moe_route(logits: Tensor) -> object:
    weights, experts = logits.softmax(-1).topk(8)
    return weights / weights.sum(-1, keepdim=True), experts.int()


def sample(logits: Tensor, draw: Tensor) -> object:
    top, tokens = (logits / 0.8).topk(50)
    p = top.softmax(-1)
    cdf = torch.where(p.cumsum(-1) - p < 0.9, p, 0.0).cumsum(-1)
    pick = (cdf < draw * cdf[:, -1:]).sum(-1, keepdim=True)
    return tokens.gather(1, pick.clamp(max=49)).int()


def copies(job: Job, *shapes: tuple[int, ...], dtype: torch.dtype = torch.float32) -> Workload:
    return Workload(
        partial(normal, *shapes, dtype=dtype), partial(job, torch.cat), partial(job, jax.numpy.concatenate)
    )


def cumsum(shape: tuple[int, ...], axis: int) -> Workload:
    return Workload(partial(uniform, shape), lambda x: x.cumsum(axis), lambda x: x.cumsum(axis))


def ragged_sum(kind: str) -> Workload:
    return Workload(lambda: (*uniform((LARGE,)), *segments(kind, LARGE)), segmented_sum, jax_segmented_sum)


def top_k(rows: int, length: int, k: int, values: str = "random") -> Workload:
    def make() -> Inputs:
        (x,) = normal((rows, length))
        return (x.sort().values if values == "sorted" else x.zero_() if values == "constant" else x,)

    def in_torch(x: Tensor) -> object:
        best, indices = x.topk(k)
        return best, indices.int()

    return Workload(make, in_torch, lambda x: jax.lax.top_k(x, k))


def all_workloads() -> dict[str, Workload]:
    """By their names in kerf-bench. Those that have no plain form in either framework are missing."""
    found = {
        "view_cat": copies(view_cat, (7, 8, 96)),
        "regroup": copies(regroup, *((4096, sum(FEATURE_WIDTHS[i : i + 80])) for i in (0, 80, 160))),
        "cat_odd": copies(cat_odd, *((16384, 1 + i * 37 % 61) for i in range(100)), dtype=torch.half),
        "list_add": Workload(partial(normal, *[(1, 16)] * 5), list_add, list_add),
        "qkv_rope": Workload(
            lambda: (
                normal((8192, 6144), dtype=torch.bfloat16) + normal((128,), (128,), (8192, 64), (8192, 64))
            ),
            qkv_rope,
        ),
        "softmax_rows": Workload(partial(normal, (8192, 8192)), lambda x: x.softmax(1), jax.nn.softmax),
        "cumsum_rows": cumsum((8192, 8192), 1),
        "cumsum_cols": cumsum((8192, 8192), 0),
        "cumsum_flat": cumsum((LARGE,), 0),
        "cumsum_unit_rows": cumsum((LARGE, 1), 1),
        "cumsum_8_cols": cumsum((LARGE // 8, 8), 0),
        **{f"segsum_{kind}": ragged_sum(kind) for kind in ("uniform", "short", "skewed")},
        "segsum_indices": ragged_sum("uniform"),
        "render": Workload(partial(rays, 1 << 24), render),
        "jagged_pool": Workload(partial(bags, 1 << 21), jagged_pool),
        "recurrence": Workload(
            lambda: uniform((8192, 4096)) + normal((8192, 4096)),
            lambda a, b: associative_scan(compose_affine, (a, b), 1)[1],
            lambda a, b: jax.lax.associative_scan(compose_affine, (a, b), axis=1)[1],
            has_eager_form=False,
        ),
        "moe_route": Workload(partial(normal, (16384, 256)), moe_route),
        "sample": Workload(lambda: normal((64, 128256)) + uniform((64, 1)), sample),
    }
    for tag, rows in (("", 1024), ("_big", 32768)):
        found["split_cat" + tag] = copies(split_cat, (rows, 128), (rows, 128), (rows, 32))
        found["split_cat_partial" + tag] = copies(split_cat_partial, *((rows, 96 * n) for n in (21, 4, 1, 1)))
        found["select_cat" + tag] = copies(select_cat, (rows, 6, 128), (rows, 6, 128))
    for name, sizes in TOP_K.items():
        found[name] = top_k(*sizes)
        found |= {f"{name}/{values}": top_k(*sizes, values) for values in ("constant", "sorted")}
    return found
