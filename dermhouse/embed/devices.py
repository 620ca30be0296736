"""The hardware: which devices to use, and what they run natively."""

from contextlib import AbstractContextManager, nullcontext

import torch

from dermhouse.errors import DermhouseError

CPU_BATCH, GPU_BATCH = 4, 32


def find_devices(name: str) -> list[torch.device]:
    """The devices that `name` stands for: `cuda` is every GPU of the host, and `auto` the best kind that it has."""
    gpus = [torch.device("cuda", index) for index in range(torch.cuda.device_count() * torch.cuda.is_available())]
    found = {"cuda": gpus} | {str(gpu): [gpu] for gpu in gpus} if gpus else {}
    if torch.backends.mps.is_available():
        found["mps"] = [torch.device("mps")]
    found["cpu"] = [torch.device("cpu")]
    if name == "auto":
        return next(iter(found.values()))
    if name not in found:
        raise DermhouseError(f"There is no device {name!r} on this machine. Use one of: auto, {', '.join(found)}.")
    return found[name]


def has_bf16(device: torch.device) -> bool:
    """Whether bf16 is native. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def autocast(device: torch.device, precision: str) -> AbstractContextManager[object]:
    """Mixed precision in `bf16` or `fp16`; nothing in `fp32`."""
    if precision == "fp32":
        return nullcontext()
    return torch.autocast(device.type, {"bf16": torch.bfloat16, "fp16": torch.float16}[precision])
