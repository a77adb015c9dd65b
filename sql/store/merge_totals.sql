-- One row: how many user and item pairs a load has, how many of those are stored already, and how
-- many stored ratings win over the loaded ones.
-- Input: incoming (the load's rows).
select
    count(*) as n_pairs,
    count(ratings.user_id) as n_stored,
    count(*) filter (
        where incoming.rating is not null and not new_rating_wins(
            incoming.rating, ratings.rating, incoming.rated_at, ratings.rated_at
        )
    ) as n_outranked
from incoming
left join ratings on incoming.user_id = ratings.user_id and incoming.item_id = ratings.item_id
