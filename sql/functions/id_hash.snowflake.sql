-- id_hash on Snowflake.
select to_number(substr(md5(cast(:id as varchar)), 1, 7), 'XXXXXXX')
