-- The pairs of users who are similar, with enough support.
select user_id, other_user_id, similarity as weight, support
from user_similarities
where grade(similarity) > 0 and support >= :min_support
