-- Whether a time has a time of day. One at midnight is taken to be only a date.
select coalesce(:moment <> date_trunc('day', :moment), false)
