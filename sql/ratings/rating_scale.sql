-- One row: the lowest and highest rating, not counting strays. Where the user declared a scale,
-- this name stands for declared_scale.sql.
select min(rating) as lowest, max(rating) as highest from usual_ratings
