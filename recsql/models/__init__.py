"""The built-in algorithms. Everything else finds them here."""

from recsql.models import auto, ranking, rating, text

ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (
        *rating.ALGORITHMS,
        auto.AUTO,
        *ranking.ALGORITHMS,
        auto.TRENDING,
        auto.NEXT_ITEM,
        text.TEXT_KNN,
    )
}
DEFAULT_PREDICTOR = "residual_knn"
DEFAULT_RANKER = "auto"
