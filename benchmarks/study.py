"""`make_study.py`'s output in a warehouse, and the warehouse's figures beside `plain_analysis.py`'s."""

ROLES = ("source", "shift", "tone")


def load(warehouse, study, encoders=("wide", "narrow", "large", "base")):
    for role in ROLES:
        warehouse.ingest(study / f"{role}.parquet")
        for encoder in encoders:
            warehouse.import_embeddings(study / encoder / f"{role}.npz", encoder=encoder, cohort=role)


def paper_figures(warehouse):
    """(value, ci_low, ci_high) by encoder and by the name that `plain_analysis.py` gives the figure."""
    rows = warehouse.sql(
        """
        WITH figures AS (
            SELECT *, if(method = 'full', 'probe', method) AS kind, balanced_accuracy AS value FROM adaptation
            UNION ALL BY NAME SELECT *, 'purity' AS kind, lift AS value FROM purity_scores
            UNION ALL BY NAME SELECT *, 'tone_gap' AS kind, gap AS value FROM tone_gap
        )
        SELECT encoder, concat_ws('/', kind, population, target), value, ci_low, ci_high
        FROM figures WHERE protocol = 'paper'
        """
    ).rows()
    return {(encoder, name): values for encoder, name, *values in rows}


def differences(ours, plain):
    """How far each of the plain run's values and interval ends is from ours."""
    return {
        f"{name}/{encoder}/{part}": abs(mine - theirs)
        for encoder, figures in plain.items()
        for name, figure in figures.items()
        for part, mine, theirs in zip(
            ("value", "low", "high"), ours[encoder, name], [figure["value"], *(figure.get("ci") or ())], strict=False
        )
    }
