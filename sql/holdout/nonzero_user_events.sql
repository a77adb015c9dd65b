-- The user events that decide where the holdout begins. Events of weight 0, such as impressions,
-- are left out, since there is nothing in them to predict.
select user_id, rated_at from user_events
where coalesce(weight, 1) <> 0
