-- Delete old_lines from the log, before the lines that survive are written back. A line that
-- another connection has logged since has a time of its own, and stays.
delete from :log_table as logged
where exists (
    select 1 from old_lines
    where
        old_lines.item_id = logged.item_id
        and line_owner(old_lines.user_id, old_lines.basket_id)
        = line_owner(logged.user_id, logged.basket_id)
        and coalesce(old_lines.rated_at, timestamp '1970-01-01')
        = coalesce(logged.rated_at, timestamp '1970-01-01')
)
