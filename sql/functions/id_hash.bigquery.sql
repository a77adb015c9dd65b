-- id_hash on BigQuery.
select cast('0x' || substr(to_hex(md5(cast(:id as string))), 1, 7) as int64)
