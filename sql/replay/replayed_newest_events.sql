-- ../newest/newest_events.sql as it was at the moment of each question.
-- Inputs: questions (moment).
with blocks as (
    -- A moment's events lie in two blocks of places. An equality joins far sooner than a range.
    select moment, floor(moment / :n_newest_events) as block from questions
    union
    select moment, floor(moment / :n_newest_events) - 1 as block from questions
)

select
    blocks.moment, earlier.user_id, earlier.item_id, earlier.rating, earlier.rated_at,
    earlier.basket_id, earlier.weight
from blocks
inner join numbered_events as earlier on blocks.block = floor(earlier.place / :n_newest_events)
where blocks.moment - earlier.place between 1 and :n_newest_events
