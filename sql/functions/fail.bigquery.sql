-- fail on BigQuery.
select error(:message)
