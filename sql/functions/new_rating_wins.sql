-- Whether a stored rating gives way to a new one, under the setting duplicates.
-- Without both times, the new one is the later.
select (:new is not null and (:old is null or case
    when coalesce(:new_time >= :old_time, true) then :duplicates <> 'first'
    else :duplicates <> 'latest'
end))
