"""Does fine-tuning on cancers help on cancers, and does the gain travel? A short real run, before and after.

    python -m benchmarks.fine_tuning HAM10000_DIR PAD_UFES_20_DIR -w WAREHOUSE

The frozen starting point sees the same pixels as the baseline, and both are scored on the same images: HAM10000's
held-out lesions, and all of PAD-UFES-20. Run again on the same warehouse, it only prints.
"""

import argparse

import polars as pl

from dermhouse import Preprocessing, Warehouse, register_encoder
from dermhouse.embed.libraries.timm import pretrained_backbone
from dermhouse.embed.registry import BASELINE

FROZEN = "frozen"
HELD_OUT = """
    CREATE OR REPLACE TABLE held_out_groups AS
    SELECT DISTINCT group_id FROM scored_images WHERE encoder = $1 AND population = 'source' AND protocol = 'strict'
"""
# The two encoders have the same groups and so the same resamples, which makes the interval of the gain a paired one.
FIGURES = """
    WITH scores AS (
        FROM _intervals
        JOIN (SELECT protocol, encoder, population, target, statistic, replicates, inflation FROM replicates)
        USING (protocol, encoder, population, target, statistic)
        WHERE protocol = 'strict' AND target = 'condition' AND statistic IN ('probe', 'lift') AND population <> 'source'
    ),
    gains AS (
        SELECT
            population, statistic, old, new, new.estimate - old.estimate AS gain,
            [pair[1] - pair[2] FOR pair IN list_zip(new.replicates, old.replicates)] AS differences,
            1.96 * sqrt(new.inflation * list_var_samp(differences)) AS half
        FROM (FROM scores WHERE encoder = $1) AS old
        JOIN (FROM scores WHERE encoder = $2) AS new USING (population, statistic)
    )
    SELECT
        population, statistic,
        format('{:.3f} ({:.3f} to {:.3f})', old.estimate, old.ci_low, old.ci_high) AS frozen,
        format('{:.3f} ({:.3f} to {:.3f})', new.estimate, new.ci_low, new.ci_high) AS fine_tuned,
        format('{:+.3f} ({:+.3f} to {:+.3f})', gain, gain - half, gain + half) AS gain
    FROM gains
    ORDER BY population, statistic DESC
"""
SIZES = """
    SELECT population, encoder, n_images, n_groups, n_classes FROM probe_scores
    WHERE protocol = 'strict' AND target = 'condition' AND population <> 'source' ORDER BY ALL
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ham10000")
    parser.add_argument("pad_ufes_20")
    parser.add_argument("-w", "--warehouse", required=True)
    parser.add_argument("--backbone", default="resnet18.a1_in1k")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--image-size", type=int, default=96)
    arguments = parser.parse_args()

    size = (arguments.image_size, arguments.image_size)
    register_encoder(
        FROZEN, lambda: (pretrained_backbone(arguments.backbone)[0], Preprocessing(resize=size, crop=size))
    )
    warehouse = Warehouse(arguments.warehouse)
    warehouse.ingest(arguments.ham10000)
    warehouse.ingest(arguments.pad_ufes_20)
    print(
        warehouse.train_baseline(backbone=arguments.backbone, epochs=arguments.epochs, image_size=arguments.image_size)
    )
    warehouse.embed([FROZEN, BASELINE])
    warehouse.analyze(encoders=BASELINE, population="source")
    warehouse.sql(HELD_OUT, [BASELINE])
    warehouse.analyze(population="held_out", where="group_id IN (FROM held_out_groups)")
    warehouse.analyze(population="pad_ufes_20")
    with pl.Config(fmt_str_lengths=40, tbl_width_chars=140, tbl_hide_column_data_types=True):
        print(warehouse.sql(SIZES), warehouse.sql(FIGURES, [FROZEN, BASELINE]), sep="\n")


if __name__ == "__main__":
    main()
