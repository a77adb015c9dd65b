-- Whose line it is: a user's or, for a guest, a basket's.
select coalesce('user ' || cast(:user_id as varchar), 'basket ' || :basket_id)
