"""The built-in algorithms. Everything else finds them here."""

from recsql.models import ranking, rating, text

ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (*rating.ALGORITHMS, *ranking.ALGORITHMS, *text.ALGORITHMS)
}
DEFAULT_PREDICTOR = "residual_knn"
DEFAULT_RANKER = "rp3beta"
