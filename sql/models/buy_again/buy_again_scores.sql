-- One row per user and item that they have and like. Its score is how often they had it.
with terms as (
    select user_id, item_id, item_id as other_id, 1 as weight, strength as value from own_counts
)

select user_id, item_id, value as raw_score, 1 as support, 1 as factor from terms
