-- Stops the statement with a message. Its type is bigint.
select cast(error(:message) as bigint)
