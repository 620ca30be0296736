"""What train-baseline, adapt, predict and similar say."""

import polars as pl

from dermhouse.commands.adapting import Adapted
from dermhouse.commands.predicting import Predicted
from dermhouse.commands.training import Baseline

from .output import EXAMPLES, count, warn
from .tables import printable, show, show_frame

RESEARCH = "For research only: this is no medical device, and must not decide anyone's care."
SYNTHETIC = "Synthetic: it rests on drawn images, which say nothing about real patients."
METHODS = {"full": "probe", "few_shot": "probe on the shots", "lora": "LoRA", "lora_gain": "LoRA minus probe"}


def trained(done: Baseline) -> None:
    print(
        f"cancer-baseline: {'trained' if done.new else 'already trained'} on {count(done.n_train, 'image')}, "
        f"with {done.n_validation:,} to validate and {done.n_held_out:,} held out ({done.protocol} split).\n"
        f"Kept epoch {done.best_epoch} of {len(done.history)}. Validation balanced accuracy by epoch: "
        + ", ".join(f"{score:.3f}" for score in done.history)
    )
    if done.new:
        print("Next, run `dermhouse embed -e cancer-baseline`.")
    warn([SYNTHETIC] * done.synthetic)
    if done.left_out:
        more = ["  …"] * (len(done.left_out) > EXAMPLES)
        warn([f"{count(len(done.left_out), 'image')} left out:", *(f"  {s}" for s in done.left_out[:EXAMPLES]), *more])


def adapted(done: Adapted) -> None:
    print(
        printable(
            f"Wrote {done.path}: {count(len(done.classes), 'class', 'classes')} of {done.target}, "
            f"from {count(done.n_images, 'image')} in {count(done.n_groups, 'group')}."
        )
    )
    print("Every figure is out of fold, with its 95% interval.\n\nWith every class taken to be equally common:")
    show(["method", "balanced accuracy"], [(METHODS[method], _interval(*rest)) for method, *rest in done.scores])

    print("\nThe first answer of `predict`, which favours the cohort's common classes:")
    metrics = ["sensitivity", "specificity"] if done.target == "malignant" else ["balanced_accuracy"]
    metrics.insert(0, "accuracy")
    show(
        ["tone group", "category", "groups", "classes", *(metric.replace("_", " ") for metric in metrics), ""],
        [
            (
                row["tone_group"] or "unknown",
                row["category"] or "unknown",
                row["n_groups"],
                row["n_classes"],
                *(_interval(row[metric], row[f"{metric}_low"], row[f"{metric}_high"]) for metric in metrics),
                "thin" * row["thin"],
            )
            for row in done.subgroups.iter_rows(named=True)
        ],
    )
    error, by_chance, brier = done.calibration
    print(
        f"\nCalibration error {error:.3f} (exact probabilities would show about {by_chance:.3f} on this many images); "
        f"Brier score {brier:.3f}."
    )
    warn([*done.notes, *[SYNTHETIC] * done.synthetic, RESEARCH])


def predicted(done: Predicted, format: str) -> None:
    show_frame(done.rows, format)
    warn(f"Left out {reason}" for reason in done.unreadable)
    if n := done.rows.filter("unfamiliar", rank=1).height:
        warn([f"Unfamiliar: {count(n, 'photograph')} unlike those it was fitted on. Do not trust those probabilities."])
    warn([*[SYNTHETIC] * done.synthetic, RESEARCH])


def similar(rows: pl.DataFrame, format: str) -> None:
    show_frame(rows, format)
    if rows.is_empty():
        warn(["No labelled image of another group has a vector and meets -c and --where."])
    warn([SYNTHETIC] * rows["synthetic"].any())


def _interval(estimate: float | None, low: float, high: float) -> str:
    return "" if estimate is None else f"{estimate:.3f} ({low:.3f} to {high:.3f})"
