-- One row per event of a given test set, which is held out, and one per stored event that may be
-- trained on. The test set may or may not have been loaded too, so a stored event is left out
-- if it could give a test event away. Input: given_events, with the columns of events but seq.
with stored_pairs as (
    select distinct user_id, item_id from events
),

overlap as (
    -- A test set with a pair that is not stored cannot have been loaded.
    select count(stored_pairs.user_id) = count(*) as was_loaded
    from given_events
    left join stored_pairs
        on
            given_events.user_id = stored_pairs.user_id
            and given_events.item_id = stored_pairs.item_id
    where given_events.user_id is not null
),

tests as (
    select given_events.*, overlap.was_loaded
    from given_events
    cross join overlap
)

select user_id, item_id, rating, rated_at, quantity, basket_id, 0 as seq, event, true as held_out
from given_events
union all
select user_id, item_id, rating, rated_at, quantity, basket_id, seq, event, false as held_out
from events
where not exists (
    select 1 from tests
    where
        tests.user_id = events.user_id and tests.item_id = events.item_id
        and case
            -- What came earlier is history, as in the time split.
            when events.rated_at < tests.rated_at
                then coalesce(events.basket_id = tests.basket_id, false)
            when events.rating is not null then true
            -- Unless repeats count, a test item must be new to the user when it is taken.
            when not :repeats and events.rated_at >= tests.rated_at then true
            when events.basket_id is not null and tests.basket_id is not null
                then events.basket_id = tests.basket_id
            when events.rated_at is not null and tests.rated_at is not null
                then events.rated_at = tests.rated_at
            -- Nothing tells whether this is the test event or another purchase of the item. In
            -- doubt, take it as whichever cannot raise the score.
            when :repeats
                then events.rated_at is null and (tests.was_loaded or tests.rated_at is null)
            else tests.was_loaded
        end
)
