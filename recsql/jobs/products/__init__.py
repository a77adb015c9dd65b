"""A sum over pairs, computed as a product of matrices. It is the one step of a model that
runs outside SQL, and it knows no model: the SQL that it stands in for says what to multiply.

`operands` turns the two inputs into matrices, `product` and `best` compute their pairs for a range
of ids at a time, `nearest` does so for dense vectors, and `kernels` has the compiled loops.
Importing `kernels` takes about half a second, so a job that has only small sums never does.
"""
