-- Up to holdout_size users, drawn by a hash, who have earlier rows and a wanted item.
select user_id
from wanted_items
where user_id in (select earlier_occasions.user_id from earlier_occasions)
group by user_id
order by id_hash(user_id), bytewise(user_id)
limit :holdout_size
