"""The built-in algorithms. Everything else finds them here."""

from recsql.models import auto, blend, factorisation, ranking, rating, text, vectors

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
        vectors.VECTOR_KNN,
    )
}
ALGORITHMS["blend"] = blend.of(ALGORITHMS)
DEFAULT_PREDICTOR = "residual_knn"
DEFAULT_RANKER = "auto"
