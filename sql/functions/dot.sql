-- The inner product of two arrays of the same length.
select list_inner_product(:one, :other)
