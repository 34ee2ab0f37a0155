"""Runs a kerf bundle or graph file on PyTorch's tensors, streams and allocator, through <kerf/kerf.h>."""

import ctypes
import os
import weakref
from collections.abc import Mapping
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_void_p

import torch
from torch.autograd.forward_ad import unpack_dual
from torch.utils.dlpack import to_dlpack


class KerfError(RuntimeError):
    """A call was refused, or failed."""


class _DataType(ctypes.Structure):
    _fields_ = (("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16))


class _Port(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("dtype", _DataType), ("ndim", c_int32), ("shape", POINTER(c_int64)))


class _Arg(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("tensor", c_void_p))


# By DLPack's code and bits.
_DTYPES = {
    (0, 8): torch.int8,
    (0, 16): torch.int16,
    (0, 32): torch.int32,
    (0, 64): torch.int64,
    (1, 8): torch.uint8,
    (2, 16): torch.float16,
    (2, 32): torch.float32,
    (2, 64): torch.float64,
    (4, 16): torch.bfloat16,
    (6, 8): torch.bool,
    (10, 8): torch.float8_e4m3fn,
    (12, 8): torch.float8_e5m2,
}
_WORKSPACE_ALIGNMENT = 256

_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _as_tensor(name: str, value: torch.Tensor | float) -> torch.Tensor:
    if not isinstance(value, torch.Tensor):
        dtype = torch.float64 if isinstance(value, float) else torch.int64
        return torch.tensor(value, dtype=dtype, device="cpu")
    if (value.requires_grad and torch.is_grad_enabled()) or unpack_dual(value).tangent is not None:
        raise KerfError(
            f'"{name}" requires a gradient, which would be lost: autograd cannot see into a kerf program. '
            "Pass it detached, or call the program from a torch.autograd.Function."
        )
    # DLPack would drop the sign of a view that PyTorch negates lazily.
    return value.detach().resolve_neg()


class _Args:
    """An array of kerf_arg. A DLPack capsule's contents begin with a DLTensor, and keep its memory alive."""

    def __init__(self, values: Mapping[str, torch.Tensor | float]) -> None:
        self._capsules = {key.encode(): to_dlpack(_as_tensor(key, value)) for key, value in values.items()}
        rows = [_Arg(name, _capsule_pointer(held, b"dltensor")) for name, held in self._capsules.items()]
        self.array = (_Arg * len(rows))(*rows)
        self.count = c_size_t(len(rows))


class Program:
    """A loaded model. `device` is "cuda", "cuda:N", "cpu" or "emulator"."""

    def __init__(self, model: str | os.PathLike[str], device: str, library: str = "libkerf.so") -> None:
        self._c = ctypes.CDLL(library)
        self._c.kerf_last_error.restype = c_char_p
        self._c.kerf_outputs.restype = c_size_t
        self._handle = c_void_p()
        self._check(self._c.kerf_load(os.fsencode(model), device.encode(), byref(self._handle)))
        weakref.finalize(self, self._c.kerf_free, self._handle)
        # To kerf, "cuda" is GPU 0, whichever one is current.
        self.device = torch.device({"emulator": "cpu", "cuda": "cuda:0"}.get(device, device))
        ports = POINTER(_Port)()
        self._outputs = [ports[i] for i in range(self._c.kerf_outputs(self._handle, byref(ports)))]

    def __call__(self, inputs: Mapping[str, torch.Tensor | float]) -> dict[str, torch.Tensor]:
        """Enqueues a run on the current stream. The outputs and the workspace are PyTorch's memory."""
        given = _Args(inputs)
        outputs = {port.name.decode(): self._allocate(port, given) for port in self._outputs}
        size = c_size_t()
        self._check(self._c.kerf_workspace_bytes(self._handle, given.array, given.count, byref(size)))
        # PyTorch reuses memory in stream order, so the workspace may be dropped once the run is enqueued.
        workspace = torch.empty(size.value + _WORKSPACE_ALIGNMENT, dtype=torch.uint8, device=self.device)
        address = c_void_p(workspace.data_ptr() + -workspace.data_ptr() % _WORKSPACE_ALIGNMENT)
        stream = torch.cuda.current_stream(self.device).cuda_stream if self.device.type == "cuda" else None
        args = _Args({**inputs, **outputs})
        self._check(self._c.kerf_run(self._handle, args.array, args.count, c_void_p(stream), address, size))
        return outputs

    def _allocate(self, port: _Port, given: _Args) -> torch.Tensor:
        shape = (c_int64 * port.ndim)()
        self._check(
            self._c.kerf_output_shape(self._handle, given.array, given.count, port.name, shape, port.ndim)
        )
        return torch.empty(tuple(shape), dtype=_DTYPES[port.dtype.code, port.dtype.bits], device=self.device)

    def _check(self, status: int) -> None:
        if status != 0:
            raise KerfError(self._c.kerf_last_error().decode(errors="replace"))
