-- One row per user and run.
select distinct user_id, model, sent_at, sent_on from sent_items
