-- An id as a pseudo-random number of 28 bits that is the same on every engine.
select cast('0x' || substring(md5(cast(:id as varchar)), 1, 7) as bigint)
