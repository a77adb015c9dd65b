"""The built-in algorithms. Everything else finds them here."""

from recsql.models import auto, blend, factorisation, own_data, ranking, rating, text, vectors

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
        own_data.TABLE,
        own_data.LINKS,
    )
}
ALGORITHMS["blend"] = blend.of(ALGORITHMS)
#: The algorithms that are models as they are. The others need a source first.
BUILT_IN = {name: each for name, each in ALGORITHMS.items() if "source" not in each.settings}
DEFAULT_PREDICTOR = "residual_knn"
DEFAULT_RANKER = "auto"
