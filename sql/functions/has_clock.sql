-- Whether a time says more than its day.
select coalesce(:moment <> date_trunc('day', :moment), false)
