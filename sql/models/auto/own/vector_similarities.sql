-- What a column of vectors adds to auto's similar items. Its cosine counts as that of the text
-- does, and less if the signal has earned less than its built-in weight. One that has earned
-- nothing counts only for items that would otherwise have no similar ones.
-- Inputs: neighbours (item_id, other_item_id, weight; the cosines), auto_weights (purpose, name,
-- weight) and others (item_id; the similarities by audience and text).
with earned as (
    select least(weight / :built_in, 1) as share from auto_weights
    where purpose = 'new' and name = :signal
)

select
    near.item_id, near.other_item_id,
    greatest(earned.share, 0.01) * text_similarity(near.weight) as weight, 0 as support
from neighbours as near
cross join earned
where
    earned.share > 0 or not exists (
        select 1 from others
        where others.item_id = near.item_id
    )
