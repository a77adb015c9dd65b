-- One user's candidates, without the items that have left the data since the fit. An item is
-- still there if it is described or if someone has it.
-- Inputs: unfiltered (item_id, …), described (item_id), and mentions (item_id), which is the
-- ratings or the events.
select * from unfiltered
where item_id not in (
    -- Where all candidates are described, the ratings are not read at all.
    select pair.item_id
    from unfiltered as pair
    where
        not exists (
            select 1 from described
            where described.item_id = pair.item_id
        )
        and not exists (
            select 1 from mentions
            where mentions.item_id = pair.item_id
        )
)
