-- A key for whom a logged line belongs to: its user or, for a guest, its basket.
select coalesce('user ' || cast(:user_id as varchar), 'basket ' || :basket_id)
