-- fail on Spark.
select cast(raise_error(:message) as bigint)
