-- A number times itself, which is quicker than `power`.
select (:value) * (:value)
