-- A user and item as a pseudo-random number of 28 bits.
select id_hash(cast(:user_id as varchar) || ':' || cast(:item_id as varchar))
