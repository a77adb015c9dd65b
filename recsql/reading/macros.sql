-- Text to ids, numbers and times. A macro gives null for text that it cannot read.
-- Each tries the common, cheap case first: a branch runs only on the rows that reach it.

create macro is_integer(cell) as coalesce(try_cast(cell as bigint)::varchar = cell, false);

-- Trimmed text in Unicode form NFC, or null if it is blank. Plain ASCII needs no work.
create macro tidy(cell) as case
    when cell >= '!' and cell < '~' and strlen(cell) = length(cell) and cell[-1] > ' ' then cell
    else nullif(nfc_normalize(regexp_replace(cell, '^[\s\pZ\x{feff}]+|[\s\pZ]+$', '', 'g')), '')
end;

create macro is_blank(cell) as case
    when cell >= '!' and cell < '~' then false
    else tidy(cell) is null
end;

-- The ways in which tools write "no value" for a number or a time.
create macro is_absent(cell) as case
    when cell >= '0' and cell < ':' then false
    else coalesce(lower(tidy(cell)), '') in (
        '', 'na', 'n/a', '#n/a', '<na>', 'nan', 'nat', 'null', 'none', '\n', '-', '?'
    )
end;

-- A list as JSON or Python writes it, such as [1, 2] or ['a', 'b'].
create macro is_written_list(cell) as case
    when starts_with(cell, '[') then json_valid(cell) or regexp_full_match(cell, '\[[''"].*[''"]\]')
    else false
end;

create macro truth(cell) as case
    when lower(tidy(cell)) in ('true', 'yes') then true
    when lower(tidy(cell)) in ('false', 'no') then false
end;

-- A like or a dislike, as true or false.
create macro thumb(cell) as case
    when regexp_full_match(lower(tidy(cell)), 'liked?|(thumbs?[-_ ]?)?up(vote)?|👍') then true
    when regexp_full_match(lower(tidy(cell)), 'disliked?|(thumbs?[-_ ]?)?down(vote)?|👎') then false
    else truth(cell)
end;

create macro without_point(cell) as regexp_replace(tidy(cell), '\.0+$', '');

-- A number with ASCII signs and digits in place of typographic and full-width ones.
create macro signed(cell) as translate(tidy(cell), '−－．，０１２３４５６７８９', '--.,0123456789');

-- A number with a decimal point, such as 1,234.5. comma_number reads 1.234,5.
create macro point_number(cell) as case
    when regexp_full_match(signed(cell), '[-+]?[1-9]\d{0,2}([,''\pZ]\d{3})+(\.\d+)?')
        then regexp_replace(signed(cell), '[,''\pZ]', '', 'g')::double
    else try_cast(signed(cell) as double)
end;

create macro comma_number(cell) as point_number(translate(cell, ',.', '.,'));

-- A price without its currency sign. Accountants write -3 as (3) or 3-.
create macro without_currency(cell) as
regexp_replace(tidy(regexp_replace(cell, '\p{Sc}', '')), '^\((.*)\)$|^(.*\d)-$', '-\1\2');

-- Seconds since 1970, or milliseconds, microseconds or nanoseconds, judged by size.
create macro epoch_time(amount) as case
    when abs(amount) < 1e11 then try(make_timestamp((amount * 1000000)::bigint))
    when abs(amount) < 1e14 then try(make_timestamp((amount * 1000)::bigint))
    when abs(amount) < 1e17 then try(make_timestamp(amount::bigint))
    else try(make_timestamp(amount::bigint // 1000))
end;

create macro spreadsheet_time(amount) as
try(timestamp '1899-12-30' + to_seconds(round(amount * 86400)));

create macro iso_time(cell) as case
    when not regexp_matches(cell, '^\d{4}[-/]\d') then null
    -- A cast to timestamp is much the faster, but it ignores a zone.
    when not regexp_matches(cell, ':.*[-+ ]') then try_cast(cell as timestamp)
    else try_cast(regexp_replace(cell, ' ([-+]\d\d:?\d\d)$', '\1') as timestamptz)::timestamp
end;

-- A date with an hour and no minutes, such as 2024-01-31 18, as 2024-01-31 18:00.
create macro with_minutes(cell) as regexp_replace(
    cell, '^(\d+[-/.]\d+[-/.]\d+[T ]\d\d?)$', '\1:00'
);

-- A time that starts with its weekday, as web servers and email write it.
create macro weekday_time(cell) as try_strptime(regexp_replace(cell, ' (GMT|UTC)', ' +0000'), [
    '%a %b %d %H:%M:%S %z %Y', '%a, %d %b %Y %H:%M:%S %z', '%a %b %d %H:%M:%S %Y'
])::timestamp;

create macro time_of_day(cell) as try_strptime(upper(replace(tidy(cell), ' ', '')), [
    '%H:%M', '%H:%M:%S', '%H:%M:%S.%f', '%I:%M%p', '%I:%M:%S%p'
])::time;
