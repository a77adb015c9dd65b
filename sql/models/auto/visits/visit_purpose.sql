-- One row if a visit has weights of its own, and otherwise none. A fit that leaves this empty
-- spares every request the steps in this folder.
-- Inputs: auto_weights (purpose, name, weight).
select distinct visit.purpose
from auto_weights as visit
inner join auto_weights as later on visit.name = later.name and later.purpose = 'new'
where visit.purpose = 'visit' and visit.weight <> later.weight
