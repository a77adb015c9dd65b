-- The pairs that the weights are learned on. Each kind of signal puts forward its own best items,
-- so that the learner sees what would happen if that kind had all the weight.
-- Inputs: popular_items (item_id, place), own_items (user_id, item_id),
-- future_users (user_id) and answers (user_id, item_id; what each question's user wanted).
with habits as (
    -- Only where people do come back to an item.
    select user_id, item_id
    from history_weights
    where
        habit > 0 and user_id in (select future_users.user_id from future_users)
        and exists (
            select 1 from answers
            inner join own_items
                on answers.user_id = own_items.user_id and answers.item_id = own_items.item_id
        )
    qualify
        row_number() over (partition by user_id order by grade(habit) desc, bytewise(item_id))
        <= :n_habits
)

select user_id, item_id from best_linked
union
select user_id, item_id from habits
union
select user_id, item_id from user_shares
union
select request.user_id, popular_items.item_id
from request
inner join popular_items on popular_items.place <= :n_popular
