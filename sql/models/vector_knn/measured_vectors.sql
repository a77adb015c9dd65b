-- One row per item whose vector has a direction: its numbers, how many they are, and its norm.
-- An item with no vector, an empty one or only zeros is left out.
-- Input: embeddings (item_id, embedding), from a column of items.
with vectors as (
    select item_id, as_vector(embedding) as numbers from embeddings
    where embedding is not null
),

measured as (
    select
        item_id, numbers, array_length(numbers, 1) as n_numbers,
        sqrt(dot(numbers, numbers)) as norm
    from vectors
)

select item_id, numbers, n_numbers, norm from measured
where norm <> 0
