-- The purposes that the users of one request can have.
select cast(:purpose as varchar) as purpose
union all
select 'visit' as purpose
from (select 1 as one) as one_row
where :purpose = 'new'
