-- The terms of auto_scores.sql one signal at a time, for explain. Input: terms.
with signals as (
    select 'walks' as kind, user_id, item_id, other_id, walks as weight, lasting as value from terms
    union all
    select
        'next_items' as kind, user_id, item_id, other_id, next_items as weight, recent as value
    from terms
    union all
    select
        'similar_text' as kind, user_id, item_id, other_id, similar_text as weight, lasting as value
    from terms
    union all
    select 'repeats' as kind, user_id, item_id, other_id, repeats as weight, habit as value
    from terms
)

select * from signals
where weight > 0
