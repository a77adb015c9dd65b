-- One row per item on a list that was sent, with the time of its run in seconds and the run's day.
-- Ids are text from here on, since a table of lists may hold another type of id than the ratings.
-- Input: past_lists (a table of lists, or its history).
select
    cast(user_id as varchar) as user_id,
    cast(item_id as varchar) as item_id,
    model,
    in_seconds(cast(generated_at as timestamp)) as sent_at,
    cast(cast(generated_at as timestamp) as date) as sent_on
from past_lists
