-- id_hash on PostgreSQL.
select cast(cast('x' || substr(md5(cast(:id as text)), 1, 7) as bit(28)) as bigint)
