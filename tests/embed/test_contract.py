"""What every kind of encoder promises."""

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from PIL import Image

from benchmarks.engine import cosines
from dermhouse.embed.engine import Embedder
from dermhouse.embed.recipe import Recipe
from dermhouse.embed.registry import REGISTRY, EncoderSpec, register_encoder
from dermhouse.embed.training import fine_tune
from tests.embed import models
from tests.embed.conftest import embed

WRITERS = {
    "dermlip": models.write_dermlip,
    "monet": models.write_monet,
    "dinov3": models.write_dinov3,
    "hf:vit": models.write_vit,
    "hf:resnet": models.write_hf_resnet,
    "timm:resnet": models.write_timm,
    "open_clip:vit": models.write_open_clip,
}


@pytest.fixture(params=[*WRITERS, "cancer-baseline", "registered", "unexportable"])
def kind(request, tmp_path, tinted):
    """The encoder's spec, its library's own way to a vector, and the runtime that it should get."""
    name = request.param
    if name in WRITERS:
        own = WRITERS[name](tmp_path)
        spec = EncoderSpec(name, tmp_path) if name in REGISTRY else EncoderSpec(f"{name.split(':')[0]}:{tmp_path}")
        return spec, own, "openvino"
    if name == "cancer-baseline":
        models.write_timm(tmp_path)
        recipe = Recipe(backbone=str(tmp_path), epochs=1, image_size=32)
        weights = fine_tune(*tinted, np.arange(48) < 6, recipe=recipe, folder=tmp_path / "run", device="cpu").weights
        model = timm.create_model("test_resnet", num_classes=0).eval()
        model.load_state_dict(safetensors.torch.load_file(weights))
        return EncoderSpec(name, weights), lambda image: model(models.squash(image, 32, models.IMAGENET)), "openvino"
    model, runtime = (models.Small(), "openvino") if name == "registered" else (models.Branching(), "pytorch")
    register_encoder(name, lambda: (model, models.SMALL))
    return EncoderSpec(name), lambda image: model(models.squash(image, 16, models.IMAGENET)), runtime


def test_contract(kind, pictures):
    spec, own, runtime = kind
    with torch.no_grad():
        expected = torch.cat([own(Image.open(path)) for path in pictures]).numpy()
    identities = set()
    for precision in ("fp32", "auto"):
        embedder = Embedder([spec], device="cpu", precision=precision)
        info, vectors = embedder.encoders[spec.name], embed(embedder, pictures)
        identities.add(info.identity)

        assert info.runtime == runtime
        assert vectors.dtype == np.float32
        assert vectors.shape == (len(pictures), info.width) == expected.shape
        assert np.array_equal(embed(embedder, pictures), vectors)
        alone = np.concatenate([embed(embedder, [path]) for path in pictures])
        assert np.array_equal(alone, vectors) if runtime == "openvino" else np.allclose(alone, vectors, atol=1e-5)
        if precision == "fp32":
            assert info.precision == "fp32"
            # Random models give every image much the same vector, so a cosine would miss a wrong crop.
            assert np.abs(vectors - expected).max() < 0.002 * expected.std(axis=0).max()
        else:
            assert cosines(vectors, expected).min() > 0.995
    assert len(identities) == 1
