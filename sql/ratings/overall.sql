-- One row: the mean of all ratings, and their standard deviation as spread.
select avg(rating) as mean_rating, stddev_pop(rating) as spread from rated
