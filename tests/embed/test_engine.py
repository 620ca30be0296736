import hashlib
import itertools
import os
import signal
import subprocess
import sys
import threading
from collections import Counter

import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks.engine import cosines
from dermhouse import photos
from dermhouse.embed import engine
from dermhouse.embed.engine import Embedder
from dermhouse.embed.loading import load_encoder
from dermhouse.embed.openvino_runner import OpenVinoRunner
from dermhouse.embed.preprocessing import Preprocessing
from dermhouse.embed.records import Embedded, Photo, Unreadable
from dermhouse.embed.registry import EncoderSpec, register_encoder
from dermhouse.embed.torch_runner import TorchRunner
from dermhouse.errors import DermhouseError
from tests.embed.conftest import draw, embed
from tests.embed.models import SMALL, Small

CPU = torch.device("cpu")
CROPPED = Preprocessing(resize=20, crop=(16, 16))


def embedder_of(precision="auto", model=Small, **preprocessings):
    for name, preprocessing in preprocessings.items():
        register_encoder(name, lambda preprocessing=preprocessing: (model(), preprocessing))
    return Embedder([EncoderSpec(name) for name in preprocessings], device="cpu", precision=precision, threads=2)


@pytest.fixture(scope="module")
def pair():
    return embedder_of(a=SMALL, b=CROPPED)


def workers():
    return [thread for thread in threading.enumerate() if thread.name.startswith("dermhouse")]


def test_each_photo_is_decoded_once_and_gets_only_what_it_needs(pair, tinted, monkeypatch):
    decodings, decode = [], photos._decode
    monkeypatch.setattr(photos, "_decode", lambda *arguments: decodings.append(1) or decode(*arguments))
    needs = itertools.cycle([("a", "b"), ("a",), ("b",)])
    wanted = [Photo(path, None, next(needs)) for path in tinted[0][:41]]
    got = Counter((photo, result.encoder) for result in pair.run(wanted) for photo in result.photos)
    assert got == Counter((photo, name) for photo in wanted for name in photo.encoders)
    assert len(decodings) == len(wanted)


def test_unreadable_files_are_reported_and_the_others_keep_their_vectors(pair, pictures, tmp_path):
    good = tmp_path / "lésion du bras 1.JPG"
    good.write_bytes(data := pictures[0].read_bytes())
    (tmp_path / "cut.jpg").write_bytes(data[:-200])
    (tmp_path / "changed.jpg").write_bytes(pictures[1].read_bytes())
    (tmp_path / "folder.jpg").mkdir()
    draw(0, (3000, 2)).save(tmp_path / "sliver.png")
    digest = hashlib.sha256(data).hexdigest()
    files = {"cut.jpg": None, "gone.jpg": digest, good.name: digest, "changed.jpg": digest}
    files |= {"folder.jpg": None, "sliver.png": None}
    results = list(pair.run(Photo(str(tmp_path / name), sha256, ("b",)) for name, sha256 in files.items()))

    faults = [result for result in results if isinstance(result, Unreadable)]
    expected = {"truncated": True, "gone": False, "changed": False, "cannot be read": False, "sliver": True}
    for fault, (reason, lasting) in zip(faults, expected.items(), strict=True):
        assert reason in fault.reason
        assert fault.lasting == lasting
    (embedded,) = [result for result in results if isinstance(result, Embedded)]
    assert [photo.path for photo in embedded.photos] == [str(good)]
    assert np.array_equal(embedded.vectors, embed(pair, pictures[:1], "b"))


def test_a_vector_that_is_not_finite_is_never_given(pictures, tmp_path):
    class FailsInTheDark(torch.nn.Module):
        def forward(self, batch):
            return (batch.mean(dim=(2, 3)) + 1.7).sqrt()

    draw(0).point(lambda _: 0).save(black := tmp_path / "black.png")
    embedder = embedder_of("fp32", FailsInTheDark, a=SMALL)
    embedded, fault = embedder.run(Photo(str(path), None, ("a",)) for path in (black, pictures[0]))
    assert [photo.path for photo in embedded.photos] == [str(pictures[0])]
    assert (fault.photo.path, fault.lasting) == (str(black), False)


def test_a_vector_does_not_depend_on_the_other_encoders(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (1600, 2000, 3), dtype=np.uint8)
    Image.fromarray(noise).save(large := tmp_path / "large.jpg")
    encoders = {"reduced": SMALL, "exact": SMALL, "larger": Preprocessing(resize=300, crop=(16, 16))}
    together = embedder_of({"exact": "fp32"}, **encoders)
    assert [info.exact for info in together.encoders.values()] == [False, True, False]
    for name, preprocessing in encoders.items():
        alone = embedder_of({"exact": "fp32"}, **{name: preprocessing})
        assert np.array_equal(embed(alone, [large]), embed(together, [large], name))


def test_run_is_lazy_stops_when_closed_and_runs_again(pair, pictures):
    taken, threads = itertools.count(), torch.get_num_threads()
    torch.set_num_threads(3)
    results = pair.run(Photo(str(pictures[0]), None, ("a",)) for _ in taken)
    first = next(results)
    assert torch.get_num_threads() == 3
    results.close()
    assert torch.get_num_threads() == 3
    torch.set_num_threads(threads)
    assert next(taken) < 50
    assert not workers()
    assert np.array_equal(embed(pair, pictures[:1]), first.vectors[:1])


def test_ctrl_c_stops_the_workers(pair, pictures):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        list(pair.run(itertools.repeat(Photo(str(pictures[0]), None, ("a",)))))
    signal.signal(signal.SIGINT, previous)
    assert not workers()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"device": "cuda:99"}, "no device 'cuda:99'.*cpu"), ({"precision": "int8"}, "auto or fp32")],
)
def test_bad_options(options, message):
    with pytest.raises(DermhouseError, match=message):
        Embedder([EncoderSpec("dermlip")], **options)


def test_a_random_model_is_refused():
    class Noisy(Small):
        def forward(self, batch):
            return torch.nn.functional.dropout(super().forward(batch), training=True)

    with pytest.raises(DermhouseError, match="repeatable"):
        embedder_of(model=Noisy, a=SMALL)


def test_a_conversion_that_changes_the_vectors_is_not_used(pictures, caplog):
    class Misconverted(Small):
        def forward(self, batch):
            return super().forward(-batch if torch.compiler.is_exporting() else batch)

    embedder = embedder_of(model=Misconverted, a=SMALL)
    assert embedder.encoders["a"].runtime == "pytorch"
    assert "slower" in caplog.text
    assert cosines(embed(embedder, pictures), embed(embedder_of(a=SMALL), pictures)).min() > 0.999


def test_a_model_that_cannot_be_exported_runs_without_printing_its_graph(capsys):
    class Branching(Small):
        def forward(self, batch):
            return super().forward(batch if batch.abs().sum().item() > 0 else -batch)

    assert embedder_of(model=Branching, a=SMALL).encoders["a"].runtime == "pytorch"
    assert "def forward" not in capsys.readouterr().err


def test_one_faulty_stream_rules_a_runner_out(monkeypatch):
    calls, call = itertools.count(), OpenVinoRunner.__call__
    monkeypatch.setattr(OpenVinoRunner, "__call__", lambda *arguments: call(*arguments) * (-1) ** next(calls))
    assert embedder_of(a=SMALL).encoders["a"].runtime == "pytorch"


class Cramped(Small):
    """Runs out of memory past `room` images, and notes which replica got each batch."""

    room, batches = 3, None

    def forward(self, batch):
        type(self).batches.append((id(self), len(batch)))
        if len(batch) > self.room:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return super().forward(batch)


@pytest.fixture
def cramped(monkeypatch):
    monkeypatch.setattr(Cramped, "batches", [])
    register_encoder("cramped", lambda: (Cramped(), SMALL))
    encoder = load_encoder(EncoderSpec("cramped"))
    Cramped.batches.clear()
    return encoder, np.stack([SMALL.fit(draw(seed)) for seed in range(11)])


def test_gpu_batch_backs_off_and_stays_there(cramped, monkeypatch):
    encoder, pixels = cramped
    runner = TorchRunner(encoder, devices=[CPU], precision="fp32")
    vectors = runner(pixels)
    assert [size for _, size in Cramped.batches] == [11, 5, 2, 2, 2, 2, 2, 1]
    assert np.array_equal(runner(pixels), vectors)
    assert max(size for _, size in Cramped.batches[8:]) == 2
    assert np.allclose(vectors[-3:], encoder(torch.from_numpy(pixels[-3:])), atol=1e-5)
    monkeypatch.setattr(Cramped, "room", 0)
    with pytest.raises(DermhouseError, match="no memory for even one image"):
        runner(pixels)


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_gpu_batches_go_to_each_device_in_mixed_precision(cramped, precision):
    encoder, pixels = cramped
    runner = TorchRunner(encoder, devices=[CPU, CPU], precision=precision)
    vectors = np.concatenate([runner(batch) for batch in np.array_split(pixels, 4)])
    assert sorted(Counter(replica for replica, _ in Cramped.batches).values()) == [2, 2]
    exact = TorchRunner(encoder, devices=[CPU], precision="fp32")(pixels)
    assert vectors.dtype == np.float32
    assert not np.array_equal(vectors, exact)
    assert cosines(vectors, exact).min() > 0.999


def test_a_model_that_overflows_fp16_gets_a_wider_precision(monkeypatch, pictures):
    class Loud(Small):
        def forward(self, batch):
            return super().forward(batch * 1e6)

    monkeypatch.setattr(engine, "find_devices", lambda _: [CPU, CPU])  # more than one device is a host's GPUs
    monkeypatch.setattr(engine, "has_bf16", lambda _: True)
    assert embedder_of(a=SMALL).encoders["a"].precision == "fp16"
    loud = embedder_of(model=Loud, a=SMALL)
    assert loud.encoders["a"].precision == "bf16"
    assert np.isfinite(embed(loud, pictures)).all()


def test_threads_that_first_read_a_tensor_together_do_not_deadlock():
    script = """
import sys, time
from concurrent.futures import ThreadPoolExecutor
from dermhouse.embed.openvino_library import openvino

def read(request):
    while time.monotonic() < start:  # busy, so that each is asking for the GIL when the first lets it go
        pass
    return request.get_input_tensor().data.size

one = openvino.op.Parameter(openvino.Type.u8, openvino.Shape([1]))
compiled = openvino.compile_model(openvino.Model([one], [one]), "CPU")
sys.setswitchinterval(1e-6)
requests, start = [compiled.create_infer_request() for _ in range(8)], time.monotonic() + 0.2
print(sum(ThreadPoolExecutor(8).map(read, requests)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=120).strip() == b"8"
