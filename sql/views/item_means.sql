-- One row per item with a rating: its mean and its number of ratings.
select item_id, avg(rating) as mean_rating, count(*) as n_ratings
from ratings
where rating is not null
group by item_id
