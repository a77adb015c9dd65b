-- Delete each row of ratings that has no rating, and whose purchases this load has all returned.
-- Input: new_lines (the lines to be logged).
delete from :ratings_table as kept
where
    kept.rating is null
    and grade(kept.quantity) <= 0
    and exists (
        select 1 from new_lines
        where new_lines.user_id = kept.user_id and new_lines.item_id = kept.item_id
    )
