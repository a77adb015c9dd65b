-- Each new item's k nearest fitted items by text.
-- Input: new_tfidf (id, term, weight), the new items' terms in the fit's vocabulary.
with cosines as (
    -- Sum over pairs.
    select one.id as item_id, other.id as other_item_id, sum(one.weight * other.weight) as weight
    from new_tfidf as one
    inner join tfidf as other on one.term = other.term and one.id <> other.id
    group by one.id, other.id
)

select item_id, other_item_id, weight
from cosines
qualify
    row_number() over (partition by item_id order by grade(weight) desc, bytewise(other_item_id))
    <= :k
