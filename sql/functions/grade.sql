-- A number rounded to billionths, as a whole number. Comparing these in place of the numbers
-- themselves keeps floating-point noise from deciding an order, or whether something is above 0.
select floor((:value) * 1e9 + 0.5)
