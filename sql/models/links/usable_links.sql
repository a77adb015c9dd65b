-- One row per link of your own from an item to another: each item's k heaviest, or all of them if
-- :k is null. Of several weights for one link, the highest counts. A weight that is NaN or
-- infinite stops the statement. These are the weights for interest/votes.sql.
-- Input: given_links (item_id, other_item_id, weight), from the setting source.
with links as (
    select item_id, other_item_id, max(weight) as weight
    from given_links
    where item_id <> other_item_id and weight <> 0
    group by item_id, other_item_id
)

select item_id, other_item_id, weight, 1 as support
from links
where
    case
        -- NaN is ordered above infinity.
        when abs(weight) >= cast('Infinity' as double)
            then fail(
                'The source ' || :source || ' has a weight that is not finite, for item '
                || cast(item_id as varchar) || '. Correct it, or set it to null.'
            )
    end is null
qualify
    row_number() over (partition by item_id order by grade(weight) desc, bytewise(other_item_id))
    <= coalesce(:k, 2147483647)
