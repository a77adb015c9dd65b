-- One row per item and each of the k items that seem nearest to it by text.
-- Comparing all items that share a common word would take quadratic time. So each term proposes
-- only the items in which it weighs most: few enough that all terms together make at most max_pairs
-- pairs, but at least 20. In a small catalogue, that leaves no item out.
with budget as (
    select greatest(:max_pairs / (count(*) + 1), 20) as per_term from term_weights
),

placed_terms as (
    select
        item_id, term_id, weight,
        row_number() over (partition by term_id order by grade(weight) desc, bytewise(item_id))
            as place
    from term_weights
),

leading_terms as (
    -- One row per item and term by which its neighbours are searched for.
    select placed_terms.item_id, placed_terms.term_id, placed_terms.weight
    from placed_terms
    inner join budget on placed_terms.place <= budget.per_term
),

shared_words as (
    -- Sum over pairs.
    select one.item_id, other.item_id as other_item_id, sum(one.weight * other.weight) as weight
    from term_weights as one
    inner join leading_terms as other
        on one.term_id = other.term_id and one.item_id <> other.item_id
    group by one.item_id, other.item_id
)

select item_id, other_item_id
from shared_words
where grade(weight) > 0
qualify
    row_number() over (partition by item_id order by grade(weight) desc, bytewise(other_item_id))
    <= :k
