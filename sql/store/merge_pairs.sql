-- Insert or update one row of ratings per row of incoming. An incoming quantity is added to the
-- stored count. A rating leaves the count alone, and an interaction leaves a stored rating and its
-- time alone. A row without a rating has the time of its latest interaction.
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
        else coalesce(
            greatest(usable_time(excluded.rated_at), usable_time(kept.rated_at)), kept.rated_at
        )
    end,
    quantity = coalesce(row_count(kept.quantity, kept.rating) + excluded.quantity, kept.quantity)
