-- solve on PostgreSQL.
select (
    with recursive rounds (p, m, w) as (
        select 1, :entries, cast(:size as integer) + 1
        union all
        select
            p + 1,
            array(
                select
                    case
                        when i / w = p - 1 then m[i + 1] / m[(p - 1) * w + p + 1]
                        else
                            m[i + 1] - m[i - i % w + p + 1] / m[(p - 1) * w + p + 1]
                            * m[(p - 1) * w + i % w + 1]
                    end
                from generate_series(0, w * (w - 1) - 1) as i
            ),
            w
        from rounds
        where p < w
    )

    select array(select m[i * w + 1] from generate_series(0, w - 2) as i) from rounds
    where p = w
)
