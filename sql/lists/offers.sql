-- Everything that may go on each user's list.
select * from model_offers
union all
select * from fill
