-- Whether a new rating replaces the stored one. The setting duplicates says whether the latest or
-- the first rating wins; under any other value the new one does. Of two with the same time, or
-- with none, the new one is the later. A rating with a time beats one without, as it does within
-- a file, except that a new rating with no time counts as the latest if undated_is_latest is set.
select (:new is not null and case
    when :old is null then true
    when usable_time(:new_time) >= usable_time(:old_time) then :duplicates <> 'first'
    when usable_time(:new_time) < usable_time(:old_time) then :duplicates <> 'latest'
    when usable_time(:new_time) is not null then true
    when usable_time(:old_time) is null or :undated_is_latest then :duplicates <> 'first'
    else :duplicates not in ('latest', 'first')
end)
