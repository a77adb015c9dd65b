-- pair_totals.sql for the users who are asked about, without the items whose events add up to
-- nothing, which have no vote. In a history that the caller supplies, turn is an item's place,
-- which stands in for its time. Where each user and item has a single event, this name stands
-- for history itself.
select
    own.user_id, own.item_id,
    max(case when own.weight is null then own.rating end) as rating,
    max(case when own.weight is null or own.weight <> 0 then own.rated_at end) as rated_at,
    sum(own.weight) as weight, max(own.turn) as turn
from history as own
group by own.user_id, own.item_id
having count(own.weight) < count(*) or grade(sum(own.weight)) <> 0
