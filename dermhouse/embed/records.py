"""What goes into the engine and what comes out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dermhouse.embed.preprocessing import Preprocessing


@dataclass(frozen=True, slots=True)
class Photo:
    """A file, the SHA-256 that its bytes must have (None to take them as they are), and the encoders it needs."""

    path: str
    sha256: str | None
    encoders: tuple[str, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Embedded:
    """One encoder's vectors, a row for each photo."""

    encoder: str
    photos: list[Photo]
    vectors: NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A photo that got no vector from `photo.encoders`. If `lasting`, the same bytes will always fail."""

    photo: Photo
    reason: str
    lasting: bool


@dataclass(frozen=True, slots=True)
class Description:
    """What the engine must know of an encoder, however it is run."""

    preprocessing: Preprocessing
    identity: str
    revision: str | None
    reference_vector: list[float]  # of the reference photo, from plain PyTorch in fp32


@dataclass(frozen=True, slots=True)
class EncoderInfo:
    """A loaded encoder."""

    width: int
    identity: str  # a digest of weights, pooling and preprocessing, whatever the device and precision
    revision: str | None  # the hub's commit
    precision: str  # fp32, bf16 or fp16, as really run
    exact: bool  # whether fp32 was asked for, which also rules out every shortcut in decoding
    runtime: str  # openvino or pytorch
