-- Each question's :n_linked best new items under the built-in weights.
-- Inputs: own_items (user_id, item_id) and signals (signal_id, only_repeats).
with votes as (
    select user_id, item_id, signal_id, weight * value as value from auto_votes
    union all
    -- A vote that nothing can outweigh keeps the user's own items out, along their own links.
    select own_items.user_id, own_items.item_id, signals.signal_id, -1e6 as value
    from own_items
    inner join signals on signals.only_repeats
),

totals as (
    -- Sum over pairs.
    select
        votes.user_id, link.other_item_id as item_id,
        sum(votes.value * (link.new_prior * link.weight)) as total
    from votes
    inner join auto_links as link
        on votes.item_id = link.item_id and votes.signal_id = link.signal_id
    group by votes.user_id, link.other_item_id
)

select user_id, item_id
from totals
where grade(total) > 0
qualify
    row_number() over (partition by user_id order by grade(total) desc, bytewise(item_id))
    <= :n_linked
