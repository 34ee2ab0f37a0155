"""Runs the bundle of export.cpp on PyTorch's tensors, beside Triton's LLVM, and checks it against PyTorch."""

import argparse
import importlib
import itertools
import sys

try:
    import torch
    from torch.autograd import forward_ad
except ImportError:
    print("PyTorch is not installed.", file=sys.stderr)
    sys.exit(77)  # Test drivers take this as "skipped".

from kerf_torch import KerfError, Program

OFFSETS = [0, 3, 3, 5000, 20000]
GAIN = 0.5


def load_triton() -> bool:
    """Brings in an LLVM that is not kerf's, and makes it do some work."""
    try:
        libtriton = importlib.import_module("triton._C.libtriton")
    except ImportError:
        return False
    libtriton.llvm.init_targets()
    return True


def whole_numbers(device: torch.device) -> torch.Tensor:
    """Their sums are exact in any order."""
    return torch.randint(-3, 4, (OFFSETS[-1], 4), device=device).float()


def check(what: str, x: torch.Tensor, outputs: dict[str, torch.Tensor]) -> None:
    runs = [x[start:end] * GAIN for start, end in itertools.pairwise(OFFSETS)]
    torch.testing.assert_close(outputs["running"], torch.cat([run.cumsum(0) for run in runs]), rtol=0, atol=0)
    torch.testing.assert_close(outputs["totals"], torch.stack([run.sum(0) for run in runs]), rtol=0, atol=0)
    print(f"  {what}: matches PyTorch")


def run_on_views(program: Program, offsets: torch.Tensor) -> None:
    x = whole_numbers(program.device)
    views = {
        "dense": x,
        "sliced": torch.cat([x, x], 1)[:, 1:5],
        "transposed": x.t().contiguous().t(),
        "broadcast": x[:1].expand_as(x),
        "lazily negated": torch.complex(x, x).conj().imag,
    }
    for name, view in views.items():
        check(name, view, program({"x": view, "offsets": offsets, "gain": GAIN}))


def check_refused(what: str, program: Program, inputs: dict[str, torch.Tensor | float]) -> None:
    try:
        program(inputs)
    except KerfError as error:
        print(f"  {what} is refused, as it should be: {error}")
    else:
        raise AssertionError(f"{what} was taken")


def run_on_misfits(program: Program, offsets: torch.Tensor) -> None:
    x = whole_numbers(program.device)
    inputs: dict[str, torch.Tensor | float] = {"x": x, "offsets": offsets, "gain": GAIN}
    trained = x.clone().requires_grad_()
    check_refused("the wrong type", program, inputs | {"x": x.half()})
    check_refused("a trained tensor", program, inputs | {"x": trained})
    check_refused("a trained scalar", program, inputs | {"gain": torch.tensor(GAIN, requires_grad=True)})
    with forward_ad.dual_level():
        check_refused("a tensor with a tangent", program, inputs | {"x": forward_ad.make_dual(x, x)})
    with torch.no_grad():
        check("a trained tensor, with gradients off", x, program(inputs | {"x": trained}))


def run_on_streams(program: Program, offsets: torch.Tensor) -> None:
    side = torch.cuda.Stream()  # type: ignore[no-untyped-call, unused-ignore]
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        x = whole_numbers(program.device)
        check("on a side stream", x, program({"x": x, "offsets": offsets, "gain": GAIN}))
    side.synchronize()

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = program({"x": x, "offsets": offsets, "gain": GAIN})
    x.copy_(whole_numbers(program.device))
    graph.replay()
    check("replayed from a CUDA graph", x, outputs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    parser.add_argument("device", choices=["cuda", "emulator", "cpu"])
    parser.add_argument("--library", default="libkerf.so", help="the path of libkerf.so")
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        print("No GPU was found. The devices emulator and cpu need none.", file=sys.stderr)
        return 77

    print(f"Device: {options.device}, with Triton's LLVM {'loaded' if load_triton() else 'not installed'}")
    torch.manual_seed(0)
    program = Program(options.bundle, options.device, options.library)
    offsets = torch.tensor(OFFSETS, device=program.device)
    run_on_views(program, offsets)
    run_on_misfits(program, offsets)
    if options.device == "cuda":
        run_on_streams(program, offsets)
    return 0


if __name__ == "__main__":
    sys.exit(main())
