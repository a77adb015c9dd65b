-- One row: the newest time in the data, in seconds, and how many pairs of a user and an item
-- there are, in all and with a time. A pair counts once however often its user came back to it,
-- and not at all if its events weigh nothing.
select
    max(in_seconds(rated_at)) as newest, count(*) as n_pairs, count(rated_at) as n_timed
from pair_totals
where rated_at is not null or rating is not null or weight <> 0
