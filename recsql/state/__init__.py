"""What recsql keeps in a database: its catalog, views, functions and tables of lists."""
