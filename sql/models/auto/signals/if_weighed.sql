-- The rows that some signals are made from, or none if the fit gave those :signal_names no weight.
-- Inputs: unfiltered.
select * from unfiltered
where exists (
    select 1 from link_weights
    where link_weights.name in (:signal_names)
)
