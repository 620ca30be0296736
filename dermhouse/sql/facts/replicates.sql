-- One row per statistic, with its value on each bootstrap resample.
--
-- statistic: What was measured
-- subject: The class, component or number of shots, where there is one
-- replicates: Its value on each resample
-- inflation: What the replicates' variance is multiplied by, to allow for refitting
-- extra_variance: What is then added, for what resampling cannot see
-- context: Sizes and choices that go with it, as JSON
CREATE TABLE replicates (
    protocol VARCHAR,
    encoder VARCHAR,
    population VARCHAR,
    target VARCHAR,
    other VARCHAR,
    statistic VARCHAR,
    subject VARCHAR,
    estimate DOUBLE,
    replicates FLOAT[],
    inflation DOUBLE,
    extra_variance DOUBLE,
    context JSON
)
