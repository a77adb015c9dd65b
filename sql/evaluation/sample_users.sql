-- A few of the users whose lists are scored, drawn by a hash, for a report to show.
-- Input: listed_users (user_id).
with drawn as (
    select
        user_id,
        md5(:salt || cast(user_id as varchar)) as draw
    from listed_users
)

select user_id
from drawn
order by bytewise(draw)
limit 3
