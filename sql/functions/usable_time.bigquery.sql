-- usable_time on BigQuery, which does not compare a timestamp with a date.
select
    case
        when
            cast(:moment as timestamp)
            between timestamp '0001-01-02' and timestamp(date_add(current_date(), interval 30 day))
            then :moment
    end
