-- One row per user who is asked about, with the moment at which they are asked: now.
select user_id, 0 as moment from request
