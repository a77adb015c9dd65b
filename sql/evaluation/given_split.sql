-- One row per given test event, held out, and per stored event that may train. Unless
-- repeats count, that is none whose user and item are in the test set. If they do, it is
-- all but the test events themselves: the same rating, basket or time.
-- Input: given_events, with the columns of events.
select user_id, item_id, rating, rated_at, quantity, basket_id, seq, event, true as held_out
from given_events
union all
select user_id, item_id, rating, rated_at, quantity, basket_id, seq, event, false as held_out
from events
where not exists (
    select 1 from given_events as given
    where
        given.user_id = events.user_id and given.item_id = events.item_id
        and (
            not :repeats
            or events.rating is not null
            or coalesce(
                given.basket_id = events.basket_id,
                given.rated_at = events.rated_at,
                events.rated_at is null and (events.basket_id is null or given.basket_id is null)
            )
        )
)
