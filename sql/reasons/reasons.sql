-- The same lists, with why each item is on them: one of the user's own items, or else
-- the item's standing. Input: listed (user_id, item_id, raw_score, source, …).
-- Also popular_items (../lists/item_order.sql over popularity.sql).
select
    listed.*, actions.item_id as because_item_id,
    case
        when actions.item_id = listed.item_id
            then 'because you ' || replace(actions.phrase, 'X', 'it') || ' before'
        when actions.item_id is not null
            then
                'because you '
                || replace(
                    actions.phrase, 'X', coalesce(items.title, cast(actions.item_id as varchar))
                )
        when coalesce(popular_items.n_users, 0) = 0 then 'new'
        when listed.source = 'model' and :any_sign then :reason
        when popular_items.base_score > 0 and listed.source <> 'model' then :fill_reason
        when popular_items.base_score > 0 and listed.raw_score > 0 then :reason
        else 'something different'
    end as because
from listed
left join causes
    on
        listed.user_id = causes.user_id and listed.item_id = causes.item_id
        -- Where no own item speaks clearly, the item is listed for its standing.
        and grade(causes.contribution) >= grade(:clear_share * coalesce(listed.raw_score, 0))
left join action_phrases as actions
    on causes.user_id = actions.user_id and causes.other_item_id = actions.item_id
left join items on actions.item_id = items.item_id
left join popular_items on listed.item_id = popular_items.item_id
