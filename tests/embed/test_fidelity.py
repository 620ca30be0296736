"""Real weights on real photographs, against the plain loop."""

import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks import plain_embed
from benchmarks.engine import cosines
from dermhouse.embed.engine import Embedder
from dermhouse.embed.registry import DEFAULT_ENCODER, EncoderSpec
from tests.embed.conftest import embed


@pytest.fixture(scope="module")
def samples(shared, tmp_path_factory):
    dermoscopy = sorted((shared / "dermoscopy_600x450").glob("*.jpg"))[:4]
    phone = [tmp_path_factory.mktemp("phone") / "12-megapixels.jpg" for _ in range(2)]
    for source, path in zip(dermoscopy, phone, strict=False):
        grain = np.random.default_rng(0).integers(-8, 9, (3024, 4032, 1), dtype=np.int16)
        pixels = np.asarray(Image.open(source).resize((4032, 3024))) + grain
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path, quality=92)
    pad = sorted((shared / "pad_ufes_20/images").iterdir())
    return [
        *sorted((shared / "ham10000/images").iterdir())[:4],
        *[path for path in pad if path.suffix == ".png"][:3],
        *[path for path in pad if path.suffix != ".png"][:3],
        *dermoscopy,
        *phone,
    ]


@pytest.mark.parametrize("name", ["timm:resnet50.a1_in1k", DEFAULT_ENCODER])
def test_fidelity(name, samples):
    model, transform, pool = plain_embed.load(name)
    with torch.inference_mode():
        expected = pool(model.eval()(torch.stack(list(plain_embed.Images(samples, transform))))).numpy()

    exact = Embedder([EncoderSpec(name)], precision="fp32")
    assert cosines(embed(exact, samples), expected).min() >= 0.9999
    default = Embedder([EncoderSpec(name)])
    agreement = cosines(embed(default, samples), expected)
    assert agreement.mean() >= 0.995
    assert agreement.min() >= 0.98
    assert len(default.encoders[name].revision) == 40
