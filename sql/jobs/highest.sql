-- The k highest rows of each group, as a window with row_number() would find them, but
-- sooner. A heap of plain numbers finds each group's k-th value. Rows above it are kept,
-- and only the rows that tie with it are sorted, to fill the places that are left.
-- DuckDB only. Input: unfiltered.
with heaps as (
    select :groups, max(grade(:measure), :depth) as heap
    from unfiltered
    group by :groups
),

cutoffs as (
    select :groups, heap[-1] as cutoff, :depth + 1 - list_position(heap, heap[-1]) as room
    from heaps
),

contenders as (
    select unfiltered.*, grade(:measure) = cutoffs.cutoff as is_tied, cutoffs.room -- noqa: RF02
    from unfiltered
    inner join cutoffs using (:groups) -- noqa: ST07
    where grade(:measure) >= cutoffs.cutoff -- noqa: RF02
)

select * exclude (is_tied, room) from contenders
where not is_tied
union all
select * exclude (is_tied, room) from contenders
where is_tied
qualify row_number() over (partition by :groups order by bytewise(:tie)) <= room
