"""The built-in algorithms. Everything else finds them here."""

from recsql.models import auto, factorisation, ranking, rating, text

ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (
        *rating.ALGORITHMS,
        auto.AUTO,
        *ranking.ALGORITHMS,
        auto.TRENDING,
        auto.NEXT_ITEM,
        *factorisation.ALGORITHMS,
        text.TEXT_KNN,
    )
}
DEFAULT_PREDICTOR = "residual_knn"
DEFAULT_RANKER = "auto"
