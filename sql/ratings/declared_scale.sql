-- One row: the scale that was declared, in place of rating_scale.
select :lowest as lowest, :highest as highest
