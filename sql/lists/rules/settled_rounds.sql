-- Repeats cap_round.sql until each user's list is settled. next_round is the text of that file,
-- reading the lists in rounds that are not settled yet.
-- Input: first_round (user_id, item_id, rank, cap, item_group, max_per, is_settled).
select user_id, item_id
from (
    with recursive rounds as (
        select * from first_round
        union all
        select later_round.* from :next_round as later_round
    )

    select * from rounds
) as every_round
where is_settled = 1
