-- One row per user with a rating: their mean and their number of ratings.
select user_id, avg(rating) as mean_rating, count(*) as n_ratings
from ratings
where rating is not null
group by user_id
