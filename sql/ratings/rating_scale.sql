-- One row: the ends of the rating scale, where none was declared.
select min(rating) as lowest, max(rating) as highest from usual_ratings
