-- A patient's or a lesion's id as it is compared: whatever its case and spacing.
CREATE OR REPLACE MACRO _id(typed) AS replace(lower(typed), ' ', '')
