-- Whether a stored rating gives way to a new one. Without both times, the new one is the later.
select (:new is not null and (:old is null or case :duplicates
    when 'latest' then coalesce(:new_time >= :old_time, true)
    when 'first' then coalesce(:new_time < :old_time, false)
    else true
end))
