"""What recsql needs from a database, with one small base class for each job."""
