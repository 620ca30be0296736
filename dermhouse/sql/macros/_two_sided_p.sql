-- The chance of a standard normal value further from 0 than z, to 2e-7 (Abramowitz and Stegun 26.2.17).
CREATE OR REPLACE MACRO _two_sided_p(z) AS
exp(-z * z / 2) * sqrt(2 / pi()) * (
    0.319381530 / (1 + 0.2316419 * abs(z))
    - 0.356563782 / (1 + 0.2316419 * abs(z)) ** 2
    + 1.781477937 / (1 + 0.2316419 * abs(z)) ** 3
    - 1.821255978 / (1 + 0.2316419 * abs(z)) ** 4
    + 1.330274429 / (1 + 0.2316419 * abs(z)) ** 5
)
