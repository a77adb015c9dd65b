-- Any rows at all if the events hold something that ratings alone does not show: a basket, a type,
-- a count other than 1, or interactions beside a rating. If not, models can skip the log.
select event_log.item_id
from event_log
left join ratings
    on event_log.user_id = ratings.user_id and event_log.item_id = ratings.item_id
where
    event_log.basket_id is not null or event_log.event is not null
    or event_log.quantity <> 1 or ratings.quantity <> 1
union all
select item_id
from ratings
where rating is not null and quantity > 0
