-- One row per user who is asked about and item that your own scores have for them. Of several
-- scores for one pair, the highest counts. It owes nothing to any of the user's items.
with terms as (
    select
        given.user_id, given.item_id, nullif(given.item_id, given.item_id) as other_id,
        1 as weight, max(given.score) as value
    from request
    inner join usable_scores as given on request.user_id = given.user_id
    group by given.user_id, given.item_id
)

select user_id, item_id, value as raw_score, 1 as support, 1 as factor from terms
