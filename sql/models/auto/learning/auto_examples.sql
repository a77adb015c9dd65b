-- One row per candidate: its signals under the built-in weights, and whether the user went
-- on to want it. Inputs: candidates (auto_candidates.sql), their terms, and likely_items.
with signal_sums as (
    -- Sum over pairs.
    select
        user_id, item_id, sum(lasting * walks) as walks, sum(recent * next_items) as next_items,
        sum(lasting * similar_text) as similar_text, sum(habit * repeats) as repeats
    from terms
    group by user_id, item_id
),

wants as (
    select
        wanted_items.user_id, count(*) as n_wanted,
        count(*) - count(own_pulls.item_id) as n_new_wanted
    from wanted_items
    left join own_pulls
        on wanted_items.user_id = own_pulls.user_id and wanted_items.item_id = own_pulls.item_id
    group by wanted_items.user_id
)

select
    dense_rank() over (order by bytewise(pair.user_id)) as user_number,
    row_number() over (order by bytewise(pair.user_id), bytewise(pair.item_id)) as row_number,
    pair.is_repeat, wants.n_wanted, wants.n_new_wanted,
    case when wanted_items.item_id is null then 0 else 1 end as wanted,
    coalesce(sums.walks, 0) / likely_items.prior as walks,
    coalesce(sums.next_items, 0) / likely_items.prior as next_items,
    coalesce(sums.similar_text, 0) / likely_items.prior as similar_text,
    coalesce(sums.repeats, 0) / likely_items.prior as repeats,
    likely_items.merit / likely_items.prior as base,
    signals.popularity, signals.fast_trend, signals.slow_trend, signals.well_liked
from candidates as pair
inner join wants on pair.user_id = wants.user_id
inner join likely_items on pair.item_id = likely_items.item_id
inner join item_signals as signals on pair.item_id = signals.item_id
left join signal_sums as sums on pair.user_id = sums.user_id and pair.item_id = sums.item_id
left join wanted_items
    on pair.user_id = wanted_items.user_id and pair.item_id = wanted_items.item_id
