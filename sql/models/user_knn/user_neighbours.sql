-- One row per ordered pair of users who may be neighbours: their similarity is above 0, and they
-- rated at least min_support of the same items.
select user_id, other_user_id, similarity as weight, support
from user_similarities
where grade(similarity) > 0 and support >= :min_support
