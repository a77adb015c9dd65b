-- An array of doubles, from an array of numbers or from text such as [1, 2] or {1,2}.
-- A missing number becomes NaN, and so does text that is no such list.
select list_transform(
    case
        when typeof(:numbers) <> 'VARCHAR' or :numbers is null then cast(:numbers as double[])
        else coalesce(
            try_cast(replace(replace(cast(:numbers as varchar), '{', '['), '}', ']') as double[]),
            [null]
        )
    end,
    lambda x: coalesce(x, cast('NaN' as double))
)
