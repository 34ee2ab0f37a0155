"""The ordinary jobs of kerf-bench in plain PyTorch."""

from functools import partial

import torch
from torch import Tensor
from torch._higher_order_ops.associative_scan import associative_scan
from torch.nn import functional

from peers.workloads import DEVICE, Inputs, Workload, compose_affine, normal, uniform

VOCABULARY = 128256
narrow = partial(normal, dtype=torch.bfloat16)
half = partial(normal, dtype=torch.half)


def random_segments(n: int, count: int) -> Inputs:
    """Offsets with geometric lengths, and each element's segment, which only the peers get."""
    cuts = torch.randint(n, (count - 1,), device=DEVICE).sort().values
    offsets = torch.cat([cuts.new_zeros(1), cuts, cuts.new_full((1,), n)])
    return offsets, torch.repeat_interleave(offsets.diff())


def split_heads(x: Tensor) -> object:
    return [part.contiguous() for part in x.view(8, 2048, 3, 32, 64).permute(2, 0, 3, 1, 4).unbind(0)]


def rope(cos: Tensor, sin: Tensor, q: Tensor, k: Tensor) -> object:
    halves = [x.split(64, 2) for x in (q, k)]
    return [torch.cat([a * cos - b * sin, b * cos + a * sin], 2) for a, b in halves]


def add_rmsnorm(x: Tensor, residual: Tensor, weight: Tensor) -> object:
    total = x + residual
    return functional.rms_norm(total, (4096,), weight, 1e-6), total


def rmsnorm_bwd(x: Tensor, weight: Tensor, dy: Tensor) -> object:
    scale = torch.rsqrt(x.float().square().mean(1, True) + 1e-6)
    unit, inflow = x * scale, dy.float() * weight
    dx = scale * (inflow - unit * (inflow * unit).mean(1, True))
    return dx.to(x.dtype), (dy * unit).sum(0).to(x.dtype)


def cross_entropy(logits: Tensor, labels: Tensor) -> object:
    total = logits.float().logsumexp(1, True)
    is_label = torch.arange(VOCABULARY, device=DEVICE) == labels
    return total - logits.gather(1, labels), ((logits - total).exp() - is_label.float()).to(logits.dtype)


def softmax_causal(x: Tensor) -> object:
    place = torch.arange(x.shape[2], device=DEVICE)
    return torch.where(place <= place[:, None], x * 0.125, -1e30).softmax(2)


def gated(shape: tuple[int, ...]) -> Inputs:
    return *narrow(shape), -uniform(shape)[0].bfloat16()


def hgrn(x: Tensor, gate: Tensor) -> object:
    return associative_scan(compose_affine, (gate.float().exp(), x.float()), 1)[1].to(x.dtype)


def hgrn_bwd(x: Tensor, gate: Tensor, dh: Tensor) -> object:
    decay = gate.float().exp()
    h = associative_scan(compose_affine, (decay, x.float()), 1)[1]
    later = functional.pad(decay[:, 1:], (0, 0, 0, 1))
    dx = associative_scan(compose_affine, (later, dh.float()), 1, reverse=True)[1]
    return dx.to(x.dtype), (dx * decay * functional.pad(h[:, :-1], (0, 0, 1, 0))).to(x.dtype)


def hgrn_packed(x: Tensor, gate: Tensor, offsets: Tensor, ids: Tensor) -> object:
    goes_on = functional.pad(ids[1:] == ids[:-1], (1, 0))[:, None]
    return associative_scan(compose_affine, (gate.float().exp() * goes_on, x.float()), 0)[1].to(x.dtype)


def jagged_softmax(x: Tensor, offsets: Tensor, ids: Tensor) -> object:
    count = offsets.numel() - 1
    weights = (x - x.new_full((count,), -1e30).scatter_reduce(0, ids, x, "amax")[ids]).exp()
    return weights / x.new_zeros(count).index_add(0, ids, weights)[ids]


def render_bwd(sigma: Tensor, rgb: Tensor, dt: Tensor, d: Tensor, offsets: Tensor, ids: Tensor) -> object:
    def sums(x: Tensor) -> tuple[Tensor, Tensor]:
        """Of the earlier samples of each ray, and of the later ones, as differences of doubles."""
        running = functional.pad(x.double().cumsum(0), (1, 0))
        return (running[:-1] - running[offsets[:-1]][ids]).float(), (
            running[offsets[1:]][ids] - running[1:]
        ).float()

    tau = sigma * dt
    light = (-sums(tau)[0]).exp()
    weight, by_weight = light * (1 - (-tau).exp()), (d[ids] * rgb).sum(1)
    return (by_weight * light * (-tau).exp() - sums(by_weight * weight)[1]) * dt, weight[:, None] * d[ids]


def sample(logits: Tensor, draw: Tensor, k: int) -> object:
    top, tokens = logits.topk(k) if k < VOCABULARY else logits.sort(descending=True, stable=True)
    p = top.softmax(1)
    cdf = torch.where(p.cumsum(1) - p < 0.9, p, 0).cumsum(1)
    return tokens.gather(1, (cdf < draw * cdf[:, -1:]).sum(1, True).clamp(max=k - 1)).int()


def sampler(rows: int, k: int) -> Workload:
    return Workload(lambda: (3 * normal((rows, VOCABULARY))[0], *uniform((rows, 1))), partial(sample, k=k))


def topk_2048(x: Tensor, in_order: bool = True) -> object:
    values, indices = x.topk(2048, sorted=in_order)
    return values, indices.int()


def ordinary_jobs() -> dict[str, Workload]:
    """By their names in kerf-bench."""
    states, samples = (8, 4096, 2048), 1 << 23
    return {
        "transpose": Workload(partial(normal, (8192, 8192)), lambda x: x.t().contiguous()),
        "split_heads": Workload(partial(narrow, (8, 2048, 6144)), split_heads),
        "split_xyz": Workload(partial(normal, (1 << 24, 3)), lambda x: [p.contiguous() for p in x.unbind(1)]),
        "unet_cat": Workload(
            partial(half, (4, 320, 128, 128), (4, 640, 128, 128)), lambda a, b: torch.cat([a, b], 1)
        ),
        "pad_image": Workload(partial(half, (64, 64, 112, 112)), lambda x: functional.pad(x, (1, 1, 1, 1))),
        "space_to_depth": Workload(
            partial(half, (64, 3, 640, 640)),
            lambda x: torch.cat([x[:, :, i % 2 :: 2, i // 2 :: 2] for i in range(4)], 1),
        ),
        "bias_gelu": Workload(partial(narrow, (8192, 8192), (8192,)), lambda x, b: functional.gelu(x + b)),
        "swiglu": Workload(
            partial(narrow, (8192, 28672)), lambda x: functional.silu(x[:, :14336]) * x[:, 14336:]
        ),
        "rope": Workload(
            partial(narrow, (8192, 1, 64), (8192, 1, 64), (8192, 32, 128), (8192, 8, 128)), rope
        ),
        "add_rmsnorm": Workload(partial(narrow, (8192, 4096), (8192, 4096), (4096,)), add_rmsnorm),
        "add_rmsnorm_decode": Workload(partial(narrow, (32, 4096), (32, 4096), (4096,)), add_rmsnorm),
        "rmsnorm_bwd": Workload(partial(narrow, (16384, 4096), (4096,), (16384, 4096)), rmsnorm_bwd),
        "cross_entropy": Workload(
            lambda: (*narrow((4096, VOCABULARY)), torch.randint(VOCABULARY, (4096, 1), device=DEVICE)),
            cross_entropy,
        ),
        "softmax_vocab": Workload(partial(normal, (256, VOCABULARY)), lambda x: x.softmax(1)),
        "softmax_causal": Workload(partial(narrow, (64, 1024, 1024)), softmax_causal),
        "softmax_channels": Workload(partial(normal, (8, 21, 512, 512)), lambda x: x.softmax(1)),
        "bias_grad": Workload(partial(narrow, (65536, 1024)), lambda x: x.sum(0)),
        "argmax_vocab": Workload(partial(normal, (256, VOCABULARY)), lambda x: x.argmax(1).int()),
        "hgrn": Workload(partial(gated, states), hgrn, has_eager_form=False),
        "hgrn_bwd": Workload(lambda: gated(states) + narrow(states), hgrn_bwd, has_eager_form=False),
        "hgrn_packed": Workload(
            lambda: gated((32768, 2048)) + random_segments(32768, 32), hgrn_packed, has_eager_form=False
        ),
        "logcumsumexp": Workload(partial(normal, (8192, 4096)), lambda x: x.logcumsumexp(1)),
        "offsets_small": Workload(
            lambda: (torch.randint(100, (16384,), device=DEVICE, dtype=torch.int32),),
            lambda lengths: functional.pad(lengths.cumsum(0), (1, 0)),
        ),
        "jagged_softmax": Workload(
            lambda: normal((1 << 25,)) + random_segments(1 << 25, 1 << 20), jagged_softmax
        ),
        "render_bwd": Workload(
            lambda: (
                uniform((samples,), (samples, 3), (samples,), (1 << 18, 3))
                + random_segments(samples, 1 << 18)
            ),
            render_bwd,
        ),
        "embedding_bwd": Workload(
            lambda: ((32768 * uniform((1 << 19,))[0] ** 3).long(), *normal((1 << 19, 128))),
            lambda ids, dy: dy.new_zeros(32768, 128).index_add(0, ids, dy),
        ),
        "moe_combine": Workload(
            lambda: (
                *narrow((32768, 4096), (4096, 8, 1)),
                torch.randperm(32768, device=DEVICE).view(4096, 8),
            ),
            lambda y, weight, place: (y[place] * weight).sum(1),
        ),
        "topk_topp_sample": sampler(64, 50),
        "top_p_sample": sampler(64, VOCABULARY),
        "top_p_sample_one": sampler(1, VOCABULARY),
        "topk_2048": Workload(partial(normal, (256, 65536)), topk_2048),
        "sort_rows": Workload(partial(normal, (16384, 1024)), lambda x: x.sort(1).values),
    }
