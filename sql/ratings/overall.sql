-- One row: the mean and spread of all ratings.
select avg(rating) as mean_rating, stddev_pop(rating) as spread from rated
