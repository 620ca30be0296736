import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from threadpoolctl import threadpool_limits

from benchmarks import plain_analysis
from benchmarks.study import ROLES, differences, load, paper_figures
from tests.making import dermhouse


@pytest.mark.filterwarnings("ignore")
def test_every_figure_is_plain_scikit_learns(tmp_path, warehouse):
    study = tmp_path / "study"
    subprocess.run([sys.executable, "-m", "benchmarks.make_study", study, "--seed", "3"], check=True)
    load(warehouse, study, ["narrow"])
    dermhouse(warehouse.path, "analyze", "--protocol", "paper", "--shift", "shift", "--tone", "tone")

    tables = {role: pq.read_table(study / f"{role}.parquet").to_pydict() for role in ROLES}
    meta = {role: {name: np.array(values) for name, values in table.items()} for role, table in tables.items()}
    vectors = {role: np.load(study / "narrow" / f"{role}.npz")["vectors"] for role in ROLES}
    with threadpool_limits(1):
        plain = {"narrow": plain_analysis.study(vectors, meta)}
    gaps = differences(paper_figures(warehouse), plain)
    assert len(gaps) == 26
    assert max(gaps.values()) < 0.02
    assert np.mean(list(gaps.values())) < 0.005
    assert max(gap for name, gap in gaps.items() if name.startswith("purity") and name.endswith("value")) < 0.002

    [row] = warehouse.sql("FROM generalization_gap").to_dicts()
    expected = [
        plain["narrow"][name]["value"]
        for name in ("probe/source/condition", "probe/shift/category", "tone_gap/tone/malignant")
    ]
    assert [row["in_domain"], row["shifted"], row["tone_gap"]] == pytest.approx(expected, abs=0.02)


def test_the_published_sizes_come_out_of_the_real_metadata(shared, warehouse):
    for name in ("scin", "isic2019", "ham10000"):
        warehouse.ingest(shared / name)
        ids = warehouse.sql("SELECT image_id FROM images WHERE cohort = ?", [name])["image_id"].to_list()
        warehouse.import_embeddings(
            (ids, np.random.default_rng(0).normal(size=(len(ids), 4))), encoder="e", cohort=name
        )
    warehouse.analyze(protocol="paper")

    parts = dict(warehouse.sql("SELECT part, count(*) FROM source_split GROUP BY ALL").rows())
    assert parts == {"train": 24_687, "validation": 5_281, "test": 5_378}
    probes = warehouse.sql("SELECT population, target, n_eligible, n_images FROM probe_scores").rows()
    assert [row[:3] for row in probes] == [
        ("scin", "category", 6_517),
        ("scin", "condition", 6_033),
        ("source", "condition", 5_378),
    ]
    assert probes[0][3] == 1_960
    purities = warehouse.sql(
        "SELECT n_images, n_classes, round(chance, 3) FROM purity_scores WHERE target = 'condition'"
    )
    assert purities.rows() == [(5_713, 47, 0.069), (5_378, 8, 0.365)]
    leaked = """
        SELECT count(*) FROM source_split
        WHERE part = 'test' AND image_id IN (SELECT image_id FROM source_split WHERE part = 'train')
    """
    assert warehouse.sql(leaked).item() == 2_096
