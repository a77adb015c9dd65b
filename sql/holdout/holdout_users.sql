-- Up to holdout_size users, drawn by a hash, who have earlier rows and a wanted item.
select user_id
from wanted_items
where user_id in (select earlier_user_events.user_id from earlier_user_events)
group by user_id
order by id_hash(user_id), bytewise(user_id)
limit :holdout_size
