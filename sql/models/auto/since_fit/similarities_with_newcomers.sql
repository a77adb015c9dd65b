-- The fit's similarities, and each newcomer's by text alone.
select item_id, other_item_id, weight, support from auto_similarities
union all
select item_id, other_item_id, 0.4 * weight as weight, 0 as support from newcomer_texts
