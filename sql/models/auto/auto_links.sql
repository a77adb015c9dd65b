-- One row per signal and link from an item to another. Each link carries the priors of the item
-- that it leads to, so that a request has nothing more to look up. A signal without weight has
-- no rows.
-- Input: signal_links (item_id, signal_id, other_item_id, weight), the links of all signals.
with priors as (
    select
        item.item_id, max(case when item.purpose = 'new' then item.prior end) as new_prior,
        max(case when item.purpose = 'visit' then item.prior end) as visit_prior,
        max(case when item.purpose = 'repeats' then item.prior end) as repeats_prior
    from auto_priors as item
    group by item.item_id
)

select
    link.item_id, link.signal_id, link.other_item_id, link.weight,
    priors.new_prior, priors.visit_prior, priors.repeats_prior
from signal_links as link
inner join priors on link.other_item_id = priors.item_id
where link.signal_id in (select link_weights.signal_id from link_weights)
