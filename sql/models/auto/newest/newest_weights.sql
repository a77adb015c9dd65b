-- One row per purpose that gives the newest rows any weight. A fit that leaves this empty spares
-- every request the steps in this folder, and the reading of those rows.
-- Inputs: weights_by_name (the view auto_weights).
select purpose, right_now, lately, burst
from weights_by_name
where right_now + lately + burst > 0
