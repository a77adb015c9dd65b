-- One row: the ends of the rating scale that the user declared.
select :lowest as lowest, :highest as highest
