"""Dropping unused tokens saves work where it may, and never changes a vector."""

import numpy as np
import pytest
import torch
from torch import nn

from dermhouse import Preprocessing
from dermhouse.embed.encoder import Encoder
from dermhouse.embed.openvino_runner import OpenVinoRunner, convert

TOKENS = WIDTH = 16  # equal, so that a mistaken axis would still fit


class Tail(nn.Module):
    def __init__(self, ending):
        super().__init__()
        self.patches, self.ending = nn.Conv2d(3, WIDTH, 8, 8), ending
        self.mlp = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 32), nn.GELU(), nn.Linear(32, WIDTH))
        self.places = nn.Parameter(torch.randn(1, TOKENS, WIDTH))

    def forward(self, batch):
        x = self.patches(batch).flatten(2).transpose(1, 2)
        x = x + (x @ x.transpose(1, 2)).softmax(-1) @ x
        return self.ending(x + self.mlp(x), self.places)


ENDINGS = {  # and how many of the two linear layers are left with one token
    "class token": (lambda x, _: x[:, 0], 2),
    "last token": (lambda x, _: x[:, -1], 2),
    "a bias for each token": (lambda x, places: (x * places)[:, 5], 2),
    "class token and mean": (lambda x, _: x[:, 0] + x.mean(1), 0),
    "two tokens": (lambda x, _: x[:, 0] * x[:, 1], 0),
    "one channel": (lambda x, _: x[:, :, 3], 0),
    "normalised across tokens": (lambda x, _: nn.functional.layer_norm(x, (TOKENS, WIDTH))[:, 2], 0),
    "mixed across tokens": (lambda x, places: (places[0] @ x)[:, 2], 0),
}


@pytest.mark.parametrize(("ending", "narrowed"), ENDINGS.values(), ids=ENDINGS)
def test_only_unused_tokens_are_dropped(ending, narrowed):
    torch.manual_seed(0)
    encoder = Encoder(Tail(ending), Preprocessing(resize=32, crop=(32, 32)), variant="tail")
    pixels = np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8)
    graph = convert(encoder)
    vectors = OpenVinoRunner(graph, streams=1, allow_bf16=False)(pixels)
    assert np.allclose(vectors, encoder(torch.from_numpy(pixels)), atol=1e-3)
    products = [node for node in graph.get_ops() if node.get_type_name() == "MatMul"]
    assert sum(node.get_output_shape(0)[1] == 1 for node in products) == narrowed
