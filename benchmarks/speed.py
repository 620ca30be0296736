"""Every speed figure in docs/performance.md, each beside its baseline in the same run.

    python -m benchmarks.speed [SECTION...]

With no section it runs all but `scale`, `million`, `memory` and `precision`, which take long. Photographs come from
$DERMHOUSE_SHARED (default ../shared), or are generated where that is absent.
"""

import argparse
import json
import os
import platform
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from benchmarks import engine, million
from benchmarks.process import measure
from benchmarks.study import ROLES, differences, load, paper_figures
from dermhouse import Warehouse
from dermhouse.machine import usable_cores
from dermhouse.warehouse.schema import relations
lazy from dermhouse.embed.devices import find_devices

SHARED = Path(os.environ.get("DERMHOUSE_SHARED", "../shared")) / "data"
RESNET, DINO, VIT = "timm:resnet50.a1_in1k", "hf:facebook/dinov2-small", "hf:google/vit-base-patch16-224"
LIMITS = ("OPENBLAS_CORETYPE", "ONEDNN_MAX_CPU_ISA", "ATEN_CPU_CAPABILITY", "MKL_ENABLE_INSTRUCTIONS")
"""Each holds a library to older instructions than the processor has."""


def dermhouse(folder, *arguments, repeats=1):
    return sorted(measure("dermhouse", "-w", folder, *arguments) for _ in range(repeats))[repeats // 2]


def row(work, ours, baseline="", ratio=None):
    print(f"| {work} | {ours} | {baseline} | {'' if ratio is None else f'{ratio:.2f}×'} |", flush=True)


def photographs(folder, size, count):
    """JPEGs with the fine detail that makes real ones slow to decode."""
    folder.mkdir()
    real, rng = sorted(SHARED.glob("dermoscopy_600x450/*.jpg")), np.random.default_rng(0)
    for index in range(count):
        if real and size == (600, 450):
            shutil.copyfile(real[index % len(real)], folder / f"{index}.jpg")
            continue
        seed = Image.open(real[index]) if real else Image.fromarray(rng.integers(90, 220, (9, 12, 3), np.uint8))
        pixels = np.asarray(seed.resize(size, Image.Resampling.BICUBIC), np.int16)
        grain = rng.integers(-5, 6, (*pixels.shape[:2], 1), np.int16)
        Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(folder / f"{index}.jpg", quality=92)
    return folder


def embedding(scratch):
    small, large = photographs(scratch / "small", (600, 450), 64), photographs(scratch / "large", (4000, 3000), 16)
    for work, encoders, paths in [
        ("ResNet-50, 600×450", [RESNET], engine.image_paths(small, 192)),
        ("DINOv2-small, 600×450", [DINO], engine.image_paths(small, 128)),
        ("ViT-B/16, 600×450", [VIT], engine.image_paths(small, 64)),
        ("ResNet-50 and DINOv2-small, 12 megapixels", [RESNET, DINO], engine.image_paths(large, 128)),
    ]:
        results = engine.compare(encoders, paths, device=find_devices("auto")[0].type)
        ours = results.pop("engine")
        for name, theirs in results.items():
            mine, other = (f"{r.images_per_second:.1f} images/s, start-up {r.starts} s" for r in (ours, theirs))
            fidelity = f", cosine {ours.mean_cosine:.4f} / {ours.min_cosine:.4f}" * (name == "plain")
            row(
                f"Embed, {work}", mine + fidelity, f"{name}: {other}", ours.images_per_second / theirs.images_per_second
            )


def study(scratch, scale=1):
    """The study's files, and a warehouse that holds them, unanalysed."""
    files, folder = scratch / f"study-{scale}", scratch / f"loaded-{scale}"
    if not folder.exists():
        measure("benchmarks.make_study", files, "--scale", scale)
        load(Warehouse(folder, progress=False), files)
    return files, folder


def with_a_file_each(table, folder):
    """A copy of the table among small pictures, no two alike, that are named for its ids."""
    folder.mkdir(parents=True)
    rng = np.random.default_rng(list(table.name.encode()))
    for name in pl.read_parquet(table)["image_id"]:
        Image.fromarray(rng.integers(0, 255, (32, 32, 3), np.uint8)).save(folder / f"{name}.jpg")
    return shutil.copy(table, folder)


def analyze(folder, *options):
    return dermhouse(folder, "analyze", "--shift", "shift", "--tone", "tone", *options)


def analysis(scratch):
    files, loaded = study(scratch)
    folder = shutil.copytree(loaded, scratch / "analysed")
    plain = measure("benchmarks.plain_analysis", files, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    for protocol in ("paper", "strict"):
        ours = analyze(folder, "--protocol", protocol)
        row(f"`analyze`, {protocol}", ours, f"plain: {plain}", plain.seconds / ours.seconds)
    gaps = differences(paper_figures(Warehouse(folder)), json.loads(plain.printed)["results"])
    values = {name: gap for name, gap in gaps.items() if name.endswith("value")}
    purity = max(gap for name, gap in values.items() if name.startswith("purity"))
    apart = f"mean {np.mean([*values.values()]):.4f}, most {max(values.values()):.4f}, purity {purity:.4f}"
    row("Difference from the plain values", f"{apart}, interval ends {max(gaps.values()):.4f}")

    row("`report`", dermhouse(folder, "report"))
    tables = [files / f"{role}.parquet" for role in ROLES]
    row("`audit` with nothing new", dermhouse(folder, "audit", *tables, repeats=7))
    with_files = shutil.copytree(folder, scratch / "with-files")
    tables = [with_a_file_each(table, scratch / "files" / table.stem) for table in tables]
    dermhouse(with_files, "audit", *tables)
    row("The same, with a file for each image", dermhouse(with_files, "audit", *tables, repeats=7))
    for arguments in (["--help"], ["status"]):
        row(f"`{arguments[0]}`", dermhouse(folder, *arguments, repeats=5))
    views = [name for name, each in relations().items() if each.folder in ("views", "facts") and name[0] != "_"]
    times = sorted((dermhouse(folder, "sql", f"FROM {name}", repeats=5), name) for name in views)
    row("`sql`, the median view", times[len(times) // 2][0])
    row(f"`sql`, the slowest view (`{times[-1][1]}`)", times[-1][0])


def commands(scratch):
    folder, small = scratch / "demo", "timm:resnet18.a1_in1k"
    row("`demo`", dermhouse(folder, "demo"))
    row("`demo` again", dermhouse(folder, "demo", repeats=3))
    if SHARED.is_dir():
        for again in ("", " again"):
            row(f"`ingest`{again}, HAM10000's 10,015 files", dermhouse(scratch / "ham", "ingest", SHARED / "ham10000"))
    image, path = Warehouse(folder).sql("SELECT image_id, path FROM images WHERE cohort = 'ddi' LIMIT 1").row(0)
    new, model = photographs(scratch / "new", (600, 450), 1), scratch / "model.safetensors"
    row("`similar`, a stored image", dermhouse(folder, "similar", image, "-e", DINO))
    row("`similar`, a new file", dermhouse(folder, "similar", new / "0.jpg", "-e", DINO))
    row("`adapt`, the demo's DDI", dermhouse(folder, "adapt", "-c", "ddi", "-e", DINO, "-o", model))
    row("`predict`, one file", dermhouse(folder, "predict", model, path))
    recipe = ["--backbone", small.removeprefix("timm:"), "--epochs", 2, "--image-size", 128]
    row("`train-baseline`, the demo's source, ResNet-18, 2 epochs at 128", dermhouse(folder, "train-baseline", *recipe))


def scale(scratch):
    once, tenfold = (analyze(study(scratch, times)[1]) for times in (1, 10))
    longer = f"{tenfold.seconds / once.seconds:.1f} times as long"
    row("`analyze`, strict, at ten times the study", f"{tenfold}, {longer}", f"the study: {once}")


def a_million(scratch):
    for name, step in million.run(folder=scratch).items():
        row(f"A million rows: {name}", step)


def memory(scratch):
    """`embed`'s peak on few images and on many. A first run leaves the model converted."""
    for count in (10, 2_000, 40_000):
        pl.DataFrame({"image_id": [f"image-{n}" for n in range(count)]}).write_parquet(table := scratch / "ids.parquet")
        folder = scratch / f"memory-{count}"
        dermhouse(folder, "ingest", with_a_file_each(table, scratch / f"pictures-{count}"))
        row(f"`embed`, ResNet-18, {count:,} images", dermhouse(folder, "embed", "-e", "timm:resnet18.a1_in1k"))


def precision(scratch):
    """How far the default precision moves HAM10000's vectors and scores."""
    default, exact = (Warehouse(scratch / name, progress=False) for name in ("auto", "fp32"))
    for warehouse in (default, exact):
        warehouse.ingest(SHARED / "ham10000")
        warehouse.embed([RESNET, DINO], precision=warehouse.path.name)
        warehouse.analyze()
    query = """
        SELECT printf('probe %.4f, lift %.4f', balanced_accuracy, lift) FROM score_history
        WHERE encoder = ? AND target = ?
    """
    for encoder in (RESNET, DINO):
        cosines = engine.cosines(default.vectors(encoder)[0], exact.vectors(encoder)[0])
        row(f"HAM10000, {encoder}, cosine with fp32", f"{cosines.mean():.4f} / {cosines.min():.4f}")
        for target in ("condition", "malignant"):
            ours, theirs = (warehouse.sql(query, [encoder, target]).item() for warehouse in (default, exact))
            row(f"HAM10000, {encoder}, {target}", ours, f"fp32: {theirs}")


def processor():
    info = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    name = re.search(r"model name\s*: (.*)", info)
    bf16 = "with" if re.search(r"\w+_bf16", info) else "without"
    limits = "".join(f", {name}={os.environ[name]}" for name in LIMITS if name in os.environ)
    return f"{name[1] if name else platform.processor()}, {usable_cores()} cores, {bf16} bf16{limits}"


SECTIONS = {
    f.__name__.removeprefix("a_"): f for f in (embedding, analysis, commands, scale, a_million, memory, precision)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", choices=SECTIONS)
    chosen = parser.parse_args().sections or list(SECTIONS)[:3]
    print(f"{processor()}\n\n| Work | dermhouse | Baseline | Speed against it |\n|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name in chosen:
            SECTIONS[name](Path(scratch))


if __name__ == "__main__":
    main()
