"""The algorithm that compares items by vectors that were made elsewhere, such as embeddings."""

from recsql.errors import RecsqlError
from recsql.models import shared
from recsql.models.declaration import Algorithm, Data, Recipe, Setting, Settings, Shortcuts
from recsql.plans.dialects import DUCKDB, POSTGRES, Raw
from recsql.plans.plan import Nodes, Source, Step, step

# In SQL, one cosine of some hundred numbers takes about as long as this many rows of a join.
_ROWS_PER_PAIR = 50
VECTOR_DIALECTS = (DUCKDB, POSTGRES)
VECTOR_WORK = Step("vector_work", values={"rows_per_pair": _ROWS_PER_PAIR})
VECTORS_HASH = step("select row_hash(item_id, embedding) as hashed from embeddings")


def vector_steps(data: Data, column: str, k: int) -> Nodes:
    """Binds `vector_knn_weights` (item_id, other_item_id, weight, support): each item's k nearest
    by the cosine of a column of `items`. The steps run on the `VECTOR_DIALECTS`, and
    `VECTORS_HASH` changes when the column does."""
    embedding = data.dialect.quote(column)
    if data.dialect is POSTGRES:
        # Text is the one type that arrays, pgvector's types and JSON all convert to.
        embedding = data.dialect.cast(Raw(embedding), "varchar")
    rows = f"(select item_id, {embedding} as embedding from {data.items} as items)"
    return {
        "embeddings": Source(rows),
        "measured_vectors": Step("measured_vectors", costly=True),
        "unit_vectors": Step("unit_vectors", values={"vector_column": column}),
        "vector_knn_weights": Step("vector_knn_weights", values={"k": k}, blockwise=True),
    }


def _stored_column(wanted: str | None, data: Data) -> str:
    """The column as the table spells it. A table of the user's may keep its vectors as text."""
    if wanted is None:
        if not data.vector_columns:
            raise RecsqlError(
                "vector_knn needs a column of items with a list of numbers for each item, such "
                "as an embedding. Load one with load_items, or name it with column=."
            )
        return data.vector_columns[0]
    for column in (*data.vector_columns, *data.text_columns):
        if column.lower() == wanted.lower():
            return column
    raise RecsqlError(
        f"items has no column of vectors called {wanted} (it has: "
        f"{', '.join(data.vector_columns) or 'none'}). Load the items first, or name another."
    )


def _vector_knn(settings: Settings, data: Data) -> Recipe:
    if data.dialect not in VECTOR_DIALECTS:
        raise RecsqlError(
            "vector_knn needs Python to compare all pairs of vectors, so it runs only on DuckDB "
            "and PostgreSQL. Use text_knn."
        )
    steps = shared.votes("reversed", settings)
    steps |= vector_steps(data, _stored_column(settings["column"], data), settings["k"])
    steps |= {
        "pair_sums": "vector_knn_weights.cosines",
        "neighbours": "vector_knn_weights",
        "fit_work": VECTOR_WORK,
    }
    return Recipe(
        steps,
        (*shared.clock(settings), "neighbours"),
        shortcuts=Shortcuts(scored_alias="one", similar_alias="one"),
        watch=VECTORS_HASH,
        without_ratings=True,
    )


VECTOR_KNN = Algorithm(
    "vector_knn",
    "Items whose embedding is near those of the user's items, rated or not.",
    "ranking",
    _vector_knn,
    {
        "column": Setting(str, None, "The column of items with vectors; by default the first."),
        "k": shared.neighbours(50, "Neighbours kept per item.", (20, 50, 100, 200)),
        "half_life": shared.HALF_LIFE,
    },
)
