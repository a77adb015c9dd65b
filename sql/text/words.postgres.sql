-- words on PostgreSQL. ICU makes the result independent of the database's locale.
-- Its \w lacks marks and fractions, so their usual blocks are listed.
select
    id,
    (regexp_matches(
        lower(
            coalesce(normalize(case when getdatabaseencoding() = 'UTF8' then text end), text)
            collate "und-x-icu"
        ),
        '[\w\u00b2\u00b3\u00b9\u00bc-\u00be\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963'
        || '\u0981-\u0df3\u0e31-\u0e3a\u0e47-\u0e4e\u2150-\u2188\u3007\ufe00-\ufe0f]{'
        || :min_length || ',}',
        'g'
    ))[1] collate "C" as word
from documents
