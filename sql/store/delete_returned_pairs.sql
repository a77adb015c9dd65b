-- Delete the unrated pairs of a load whose purchases were all sent back.
-- Input: new_lines (the lines to be logged).
delete from :ratings_table as kept
where
    kept.rating is null
    and grade(kept.quantity) <= 0
    and exists (
        select 1 from new_lines
        where new_lines.user_id = kept.user_id and new_lines.item_id = kept.item_id
    )
