-- One row per row of matching_lines, with whether the loaded line is certainly the stored one
-- again. That takes a shared basket or time of day. If the count or the time has changed, it could
-- be the rest of an order that was split over two files. It is taken for a correction only when
-- the load repeats some other line exactly, which shows that it overlaps an earlier export.
-- The line of a rating has no count that could be lost, so it is always a repeat.
select
    matching_lines.*,
    matching_lines.quantity is null or (
        matching_lines.is_identified and exists (
            select 1 from matching_lines as other
            where other.is_identified and other.is_equal
        )
    ) as is_repeat
from matching_lines
