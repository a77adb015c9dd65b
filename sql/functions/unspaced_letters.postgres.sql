-- unspaced_letters on PostgreSQL, where a database's encoding may lack the letters themselves.
select '[\u0e01-\u0edf\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff]+'
