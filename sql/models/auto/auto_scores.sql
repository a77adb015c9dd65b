-- One row per user and item: prior × (base + the weighted signals from the user's items).
-- A user with no known item has no scores, and gets what is trending.
-- Inputs: links (auto_links.sql); mix and likely_items, which are auto_weights.sql and
-- auto_priors.sql for one purpose; padded (../../lists/padded.sql over totals).
with weighted_links as (
    select
        links.item_id, links.other_item_id,
        target.prior * mix.walks * links.walks as walks,
        target.prior * mix.next_items * links.next_items as next_items,
        target.prior * mix.similar_text * links.similar_text as similar_text,
        target.prior * mix.repeats * links.repeats as repeats
    from links
    inner join likely_items as target on links.other_item_id = target.item_id
    cross join mix
),

terms as (
    select
        own.user_id, link.other_item_id as item_id, link.item_id as other_id,
        own.lasting, own.recent, own.habit,
        link.walks, link.next_items, link.similar_text, link.repeats
    from own_pulls as own
    inner join weighted_links as link on own.item_id = link.item_id
),

totals as (
    -- Sum over pairs.
    select
        user_id, item_id, count(*) as support, 1 as factor,
        sum(lasting * (walks + similar_text) + recent * next_items + habit * repeats) as raw_score
    from terms
    group by user_id, item_id
),

known_users as (
    select distinct user_id from history
    where item_id in (select likely_items.item_id from likely_items)
)

select
    padded.user_id, padded.item_id, padded.raw_score + likely_items.merit as raw_score,
    padded.support, 1 as factor
from padded
inner join likely_items on padded.item_id = likely_items.item_id
inner join known_users on padded.user_id = known_users.user_id
