-- The rows of your own scores that have a user, an item and a score. A score that is NaN or
-- infinite stops the statement.
-- Input: given_scores (user_id, item_id, score), from the setting source.
select user_id, item_id, score
from given_scores
where
    user_id is not null and item_id is not null and score is not null
    and case
        -- NaN is ordered above infinity.
        when abs(score) >= cast('Infinity' as double)
            then fail(
                'The source ' || :source || ' has a score that is not finite, for item '
                || cast(item_id as varchar) || '. Correct it, or set it to null.'
            )
    end is null
