-- fail on Snowflake, which cannot raise from a SELECT but quotes text that is no number.
select cast(:message as bigint)
