-- One row per user and item: its Slope One prediction. Each item that the user rated gives an
-- estimate, and the score is the mean of those, weighted by how many users rated both items.
-- The setting variant can put a file from variants/ in the place of terms.
with terms as (
    -- An estimate is the user's rating of the other item, plus the pair's deviation.
    select
        own.user_id, pair.item_id, pair.other_item_id as other_id, pair.support,
        pair.support as weight, own.rating + pair.deviation as value
    from own_ratings as own
    inner join item_deviations as pair on own.item_id = pair.other_item_id
)

-- Sum over pairs.
select
    user_id, item_id, sum(weight * value) / sum(weight) as raw_score,
    cast(sum(support) as bigint) as support, 1 / sum(weight) as factor
from terms
group by user_id, item_id
