-- Store one row per user and item of incoming, whose quantity is a change to the
-- count. An interaction never erases or redates a rating, nor a rating a count.
-- Input: incoming (the load's rows).
insert into :ratings_table as kept (user_id, item_id, rating, rated_at, quantity)
select
    user_id,
    item_id,
    rating,
    rated_at,
    quantity
from incoming
order by user_id, item_id
on conflict (user_id, item_id) do update set
    rating = case
        when new_rating_wins(excluded.rating, kept.rating, excluded.rated_at, kept.rated_at)
            then excluded.rating
        else kept.rating
    end,
    rated_at = case
        when new_rating_wins(excluded.rating, kept.rating, excluded.rated_at, kept.rated_at)
            then excluded.rated_at
        when kept.rating is not null then kept.rated_at
        else greatest(excluded.rated_at, kept.rated_at)
    end,
    quantity = coalesce(row_count(kept.quantity, kept.rating) + excluded.quantity, kept.quantity)
