-- One row per candidate: whether the user went on to want the item, and how many items they wanted
-- in all and among those that were new to them. A question teaches nothing without a history, or
-- if none of its candidates was wanted.
-- Inputs: own_items (user_id, item_id), answers (user_id, item_id) and
-- replayed_purposes (user_id, purpose; ../visits/user_purposes.sql for the replayed questions).
with wants as (
    select
        answers.user_id, count(*) as n_wanted, count(*) - count(own_items.item_id) as n_new_wanted
    from answers
    left join own_items
        on answers.user_id = own_items.user_id and answers.item_id = own_items.item_id
    left join auto_candidates as found
        on answers.user_id = found.user_id and answers.item_id = found.item_id
    where answers.user_id in (select asked.user_id from own_items as asked)
    group by answers.user_id
    having count(found.item_id) > 0
)

select
    pair.user_id, pair.item_id, wants.n_wanted, wants.n_new_wanted,
    case when answers.item_id is null then 0 else 1 end as wanted,
    case when own_items.item_id is null then 0 else 1 end as is_repeat,
    case when replayed.user_id is null then 0 else 1 end as is_replayed,
    case when replayed.purpose = 'visit' then 1 else 0 end as in_visit,
    coalesce(shares.right_now, 0) as right_now, coalesce(shares.lately, 0) as lately,
    coalesce(shares.burst, 0) as burst
from auto_candidates as pair
inner join wants on pair.user_id = wants.user_id
left join answers on pair.user_id = answers.user_id and pair.item_id = answers.item_id
left join own_items on pair.user_id = own_items.user_id and pair.item_id = own_items.item_id
left join replayed_purposes as replayed on pair.user_id = replayed.user_id
left join user_shares as shares on pair.user_id = shares.user_id and pair.item_id = shares.item_id
