import numpy as np
import pytest
import torch
from PIL import Image
from scipy.special import softmax

from dermhouse.embed import lora
from dermhouse.embed.loading import load_encoder
from dermhouse.embed.loop import Classifier, Examples, Trainer
from dermhouse.embed.registry import EncoderSpec, register_encoder
from dermhouse.errors import DermhouseError
from tests.embed import models

CODES, TRAIN, TEST = np.arange(48) % 3, np.arange(12, 48), np.arange(12)[::-1]
CPU = torch.device("cpu")


@pytest.fixture(params=["hf", "timm", "open_clip", "registered"])
def spec(request, tmp_path):
    if request.param == "registered":
        shared_module = models.Small()
        register_encoder("mine", lambda: (shared_module, models.SMALL))
        return EncoderSpec("mine")
    {"hf": models.write_vit, "timm": models.write_timm, "open_clip": models.write_open_clip}[request.param](tmp_path)
    return EncoderSpec(f"{request.param}:{tmp_path}")


def test_it_starts_from_the_probe_learns_and_leaves_the_encoder_alone(spec, tinted, monkeypatch):
    encoder, paths = load_encoder(spec), tinted[0]
    pixels = np.stack([encoder.preprocessing.fit(Image.open(paths[index])) for index in TEST])
    vectors = encoder(torch.from_numpy(pixels)).numpy()
    random = np.random.default_rng(0)
    head = random.normal(0, 0.1, (encoder.width, 3)), random.normal(size=3)
    probe = softmax(vectors @ head[0] + head[1], axis=1)

    def run(epochs):
        adapted = lora.train(spec, [paths[i] for i in TRAIN], CODES[TRAIN], head=head, epochs=epochs, device="cpu")
        return lora.probabilities(spec, adapted, [paths[i] for i in TEST], device="cpu")

    # With the head held still, only the adapters can lower the loss.
    monkeypatch.setattr(lora, "Classifier", lambda *arguments: freeze_head(Classifier(*arguments)))
    monkeypatch.setattr(lora, "LEARNING_RATE", 1e-2)
    adapted = run(2)
    assert loss(adapted) < loss(probe)
    assert np.array_equal(run(2), adapted)
    assert np.allclose(run(0), probe, atol=1e-5)


def freeze_head(model):
    model.head.requires_grad_(False)
    return model


def loss(probabilities):
    return -np.log(probabilities[np.arange(len(TEST)), CODES[TEST]]).mean()


def test_the_loss_is_balanced(tinted):
    """Images that say nothing of their class are called evenly, though one class is eight times as common."""
    register_encoder("mine", lambda: (models.Small(), models.SMALL))
    model = Classifier(load_encoder(EncoderSpec("mine")), 2)
    model.head.weight.requires_grad_(False).zero_()
    examples = Examples(tinted[0], (np.arange(48) < 2).astype(np.intp), models.SMALL)
    options = {"epochs": 40, "batch_size": 18, "learning_rate": 0.1, "seed": 0, "device": CPU, "progress": None}
    trainer = Trainer(model, examples, np.arange(18), **options)
    for epoch in range(40):
        trainer.run_epoch(epoch)
    assert trainer.probabilities(np.arange(1), "fp32") == pytest.approx(0.5, abs=0.03)


def test_a_lost_file_is_named(tinted):
    register_encoder("mine", lambda: (models.Small(), models.SMALL))
    paths, head = ["lost.png", *tinted[0][1:]], (np.zeros((24, 3)), np.zeros(3))
    with pytest.raises(DermhouseError, match=r"lost\.png: the file is gone"):
        lora.train(EncoderSpec("mine"), paths, CODES, head=head, epochs=1)
