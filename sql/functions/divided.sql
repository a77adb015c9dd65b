-- An array with each of its numbers divided by the same amount.
select list_transform(:numbers, lambda x: x / (:amount))
