-- id_hash on Spark.
select cast(conv(substr(md5(cast(:id as string)), 1, 7), 16, 10) as bigint)
