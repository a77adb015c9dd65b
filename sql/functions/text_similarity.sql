-- What the cosine of two items' text adds to their similarity in auto.
select 0.4 * (:cosine)
