import polars as pl
import pytest
from PIL import Image

from dermhouse.demo import SIZE, draw_cohorts
from dermhouse.ingest import read_cohort, resolve_labels


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return draw_cohorts(tmp_path_factory.mktemp("demo"))


def test_the_cohorts_have_the_planted_shape(folders):
    cohorts = [read_cohort(folder) for folder in folders]
    assert [cohort.dataset for cohort in cohorts] == ["ham10000", "isic2019", "scin", "ddi"]
    assert all(cohort.synthetic and cohort.problems.is_empty() for cohort in cohorts)
    ham, isic, scin, ddi = (
        cohort.rows.join(resolve_labels(cohort.rows["source_label"]), left_on="source_label", right_on="label")
        for cohort in cohorts
    )
    assert set(ham.select("image_id", "sha256").rows()) < set(isic.select("image_id", "sha256").rows())
    assert pl.concat([isic["sha256"], scin["sha256"], ddi["sha256"]]).n_unique() == 1_350
    assert scin["condition"].is_in(set(isic["condition"])).sum() == 120
    assert sorted(scin["category"].value_counts()["count"]) == [60, 120, 120, 180]
    assert set(ddi["condition"]) == set(isic["condition"])
    assert ddi.group_by("tone_group", "condition").len()["len"].to_list() == [40] * 12
    assert ddi["malignant"].equals(ddi["given_malignant"])
    with Image.open(ddi["path"][0]) as image:
        assert image.size == (SIZE, SIZE)


def test_drawing_again_touches_nothing(folders):
    def times():
        return {path: path.stat().st_mtime_ns for path in folders[0].parent.rglob("*")}

    before = times()
    assert draw_cohorts(folders[0].parent) == folders
    assert times() == before
