-- A function's argument as a stored text id. Only UTF8 has several spellings
-- of a letter, and normalize is an error in any other encoding.
select coalesce(
    normalize(case when getdatabaseencoding() = 'UTF8' then trim(:argument) end),
    trim(:argument)
)
