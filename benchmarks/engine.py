"""The engine's speed and fidelity, beside the plain PyTorch loop and OpenVINO's throughput mode.

    python -m benchmarks.engine IMAGE_DIR -e timm:resnet50.a1_in1k -e hf:facebook/dinov2-small --images 512

Each contender has a fresh process. Start-up runs from there to its first vector, and includes imports. The engine
starts twice, since it keeps what it converts. Then they take turns at the images, so that a busy spell of the machine
does not fall on one alone, and each rate is the median of three rounds. With several encoders an image counts once,
when it has all of its vectors.
"""

import argparse
import importlib.util
import itertools
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

type Vectors = dict[str, np.ndarray]  # by encoder, a row for each path
type Embed = Callable[[list[str]], Vectors]

ROUNDS = 3


@dataclass(frozen=True)
class Result:
    images_per_second: float
    startup_seconds: float
    restart_seconds: float | None
    mean_cosine: float  # against the plain loop, for the encoder that agrees least
    min_cosine: float

    @property
    def starts(self) -> str:
        return ", then ".join(f"{each:.0f}" for each in (self.startup_seconds, self.restart_seconds) if each)


def plain(encoders: Sequence[str], device: str, precision: str) -> Embed:
    """plain_embed.py's loop, once for each encoder. It has one precision."""
    import torch

    from benchmarks import plain_embed
    from dermhouse.embed.devices import find_devices
    from dermhouse.embed.loading import quietly

    target = find_devices(device)[0]
    with quietly():
        loaded = {name: plain_embed.load(name) for name in encoders}
    for model, _, _ in loaded.values():
        model.to(target).eval()

    @torch.inference_mode()
    def embed(paths: list[str]) -> Vectors:
        vectors = {}
        for name, (model, transform, pool) in loaded.items():
            images = plain_embed.Images(paths, transform)
            loader = torch.utils.data.DataLoader(images, 64, num_workers=os.cpu_count(), multiprocessing_context="fork")
            vectors[name] = torch.cat([pool(model(batch.to(target))).cpu() for batch in loader]).numpy()
        return vectors

    return embed


def engine(encoders: Sequence[str], device: str, precision: str) -> Embed:
    from dermhouse.embed.engine import Embedder
    from dermhouse.embed.records import Photo, Unreadable
    from dermhouse.embed.registry import EncoderSpec

    embedder = Embedder([EncoderSpec(name) for name in encoders], device=device, precision=precision)

    def embed(paths: list[str]) -> Vectors:
        found = {name: {} for name in encoders}
        for result in embedder.run(Photo(path, None, tuple(encoders)) for path in paths):
            if isinstance(result, Unreadable):
                raise ValueError(f"{result.photo.path}: {result.reason}")
            found[result.encoder].update(zip((photo.path for photo in result.photos), result.vectors, strict=True))
        return {name: np.stack([rows[path] for path in paths]) for name, rows in found.items()}

    return embed


def openvino_throughput(encoders: Sequence[str], device: str, precision: str) -> Embed:
    """OpenVINO left to choose its streams and threads, with the engine's graph, batch size and decoder."""
    from dermhouse.embed.devices import CPU_BATCH
    from dermhouse.embed.loading import load_encoder
    from dermhouse.embed.openvino_runner import convert, openvino
    from dermhouse.embed.registry import EncoderSpec
    from dermhouse.embed.workers import map_ahead, read_file
    from dermhouse.machine import usable_cores
    from dermhouse.photos import open_photo_sizes

    exact = precision == "fp32"
    settings = {"PERFORMANCE_HINT": "THROUGHPUT"} | ({"INFERENCE_PRECISION_HINT": "f32"} if exact else {})
    queues, steps, outputs = {}, {}, {name: {} for name in encoders}

    def collect(request, where):
        name, number = where
        outputs[name][number] = request.get_output_tensor().data.copy()

    for name in encoders:
        encoder = load_encoder(EncoderSpec(name))
        steps[name] = encoder.preprocessing
        queues[name] = openvino.AsyncInferQueue(openvino.compile_model(convert(encoder), "CPU", settings))
        queues[name].set_callback(collect)
    sizes = {name: None if exact else step.decode_at_least for name, step in steps.items()}

    def decode(batch: tuple[str, ...]) -> Vectors:
        photos = [open_photo_sizes(read_file(path), set(sizes.values())) for path in batch]
        photos += photos[-1:] * (CPU_BATCH - len(photos))
        return {name: np.stack([steps[name].fit(each[sizes[name]], exact=exact) for each in photos]) for name in steps}

    def embed(paths: list[str]) -> Vectors:
        batches = list(itertools.batched(paths, CPU_BATCH))
        for number, pixels in enumerate(map_ahead(decode, batches, threads=usable_cores())):
            for name, queue in queues.items():
                queue.start_async([pixels[name]], (name, number))
        for queue in queues.values():
            queue.wait_all()
        return {name: np.concatenate([outputs[name][n] for n in range(len(batches))])[: len(paths)] for name in queues}

    return embed


def image_paths(folder: Path, count: int) -> list[str]:
    """The first `count` images in `folder`, repeated if it has fewer."""
    paths = sorted(str(path) for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg", ".png"))
    if not paths:
        raise SystemExit(f"{folder} has no JPEG or PNG images.")
    return list(itertools.islice(itertools.cycle(paths), count))


def compare(
    encoders: Sequence[str], paths: list[str], *, device: str = "cpu", precision: str = "auto"
) -> dict[str, Result]:
    """The results of `plain`, `engine` and, on a CPU that has OpenVINO, `openvino_throughput`."""
    contenders = [plain, engine]
    if device == "cpu" and importlib.util.find_spec("openvino"):
        contenders.append(openvino_throughput)
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as cache, ExitStack() as processes:
        setup = (encoders, paths[0], device, precision, cache)
        with ProcessPoolExecutor(1, spawn) as process:
            first_start = process.submit(_start, engine, *setup).result()
        pools = {each: processes.enter_context(ProcessPoolExecutor(1, spawn)) for each in contenders}
        startups = {each: pool.submit(_start, each, *setup).result() for each, pool in pools.items()}
        rounds = [{each: pool.submit(_time, paths).result() for each, pool in pools.items()} for _ in range(ROUNDS)]
    results, expected = {}, rounds[0][plain][1]
    for each in contenders:
        rate = float(np.median([turns[each][0] for turns in rounds]))
        agreement = [cosines(turns[each][1][name], expected[name]) for turns in rounds for name in encoders]
        starts = (first_start, startups[each]) if each is engine else (startups[each], None)
        results[each.__name__] = Result(rate, *starts, float(np.mean(agreement, 1).min()), float(np.min(agreement)))
    return results


def cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The cosine of each row of `a` with the same row of `b`."""
    a, b = a.astype(float), b.astype(float)
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def _start(contender, encoders, path, device, precision, cache) -> float:
    """Make this process the contender's, and give the seconds to its first vector."""
    global _embed
    os.environ |= {"HF_ASSETS_CACHE": cache, "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    start = time.perf_counter()
    import dermhouse.embed.hub  # noqa: F401  # turns the hub's telemetry off, for the plain loop too

    _embed = contender(encoders, device, precision)
    _embed([path])
    return time.perf_counter() - start


def _time(paths) -> tuple[float, Vectors]:
    start = time.perf_counter()
    vectors = _embed(paths)
    return len(paths) / (time.perf_counter() - start), vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-e", "--encoder", action="append", required=True, help="timm:NAME or hf:REPO")
    parser.add_argument("--images", type=int, default=512)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="auto", choices=["auto", "fp32"])
    options = parser.parse_args()
    paths = image_paths(options.folder, options.images)
    results = compare(options.encoder, paths, device=options.device, precision=options.precision)
    print(f"{'':20}{'images/s':>10}{'× plain':>9}{'start-up s':>14}{'mean cosine':>13}{'min cosine':>12}")
    for name, result in results.items():
        print(
            f"{name:20}{result.images_per_second:10.1f}"
            f"{result.images_per_second / results['plain'].images_per_second:9.1f}"
            f"{result.starts:>14}{result.mean_cosine:13.5f}{result.min_cosine:12.5f}"
        )


if __name__ == "__main__":
    main()
