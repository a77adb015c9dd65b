-- One row per item and each of the k items that it is most often bought with. These are the links
-- that ../../interest/votes.sql follows.
-- Inputs: baskets (user_id, item_id, strength; basket_items.sql, or ../../interest/presences.sql to
-- treat all of a user's likes as one basket).
with sizes as (
    select item_id, sum(strength) as size from baskets
    group by item_id
),

shared_baskets as (
    -- Sum over pairs.
    select
        one.item_id, other.item_id as other_item_id,
        sum(sqrt(one.strength) * sqrt(other.strength)) as shared, count(*) as support
    from baskets as one
    inner join baskets as other on one.user_id = other.user_id and one.item_id <> other.item_id
    group by one.item_id, other.item_id
),

counts as (
    select
        pair.item_id, pair.other_item_id, pair.shared, pair.support,
        one_size.size, other_size.size as other_size
    from shared_baskets as pair
    inner join sizes as one_size on pair.item_id = one_size.item_id
    inner join sizes as other_size on pair.other_item_id = other_size.item_id
    where pair.support >= :min_support
),

measured as (
    -- The cosine. The setting similarity can put jaccards.sql or lifts.sql in this step's place.
    select item_id, other_item_id, shared / sqrt(size * other_size) as measure, support from counts
),

trusted as (
    -- Two items may share a few baskets by chance, so such a pair's weight is reduced.
    select item_id, other_item_id, measure * support / (support + :shrinkage) as weight, support
    from measured
)

select item_id, other_item_id, weight, support
from trusted
where grade(weight) > 0
qualify
    row_number() over (partition by item_id order by grade(weight) desc, bytewise(other_item_id))
    <= :k
