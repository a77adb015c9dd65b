-- fail on PostgreSQL, where a SELECT cannot raise an error. Casting the message to a number fails
-- instead, with an error that quotes it.
select cast(:message as bigint)
