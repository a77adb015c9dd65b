-- The user events: one row per rating, and one per interaction of a user with an item. A rating has
-- no weight, an interaction has no rating, and a guest's row has no user.
--
-- The lines of one type in one basket, or at one time, are a single interaction, however many units
-- they hold. Lines with neither a basket nor a time count once per unit. :type_weight looks up the
-- weight of the row's type of event, and is 0 for an unknown type.
--
-- Where the data has likes or dislikes, this name stands for latest_opinions.sql over these rows.
-- Where it has one row per user and item, it stands for plain_user_events.sql.
-- Inputs: events (or separated_events.sql, where the events may repeat a rating).
select
    events.user_id,
    events.item_id,
    events.rating,
    max(events.rated_at) as rated_at,
    events.basket_id,
    events.event,
    case
        when events.rating is not null then null
        when events.basket_id is null and count(events.rated_at) = 0
            then coalesce(sum(events.quantity), 1)
        else 1
    end * case when events.event is null then 1 else :type_weight end as weight
from events
group by
    events.user_id,
    events.item_id,
    events.rating,
    events.basket_id,
    events.event,
    case when events.basket_id is null then events.rated_at end
