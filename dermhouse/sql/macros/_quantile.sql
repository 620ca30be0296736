-- The value below which a share of a sorted list lies.
CREATE OR REPLACE MACRO _quantile(sorted, share) AS sorted[1 + round(share * (len(sorted) - 1))::INTEGER]
