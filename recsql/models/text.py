"""Tokens and TF-IDF, and the algorithm that compares items by their text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from recsql.errors import RecsqlError
from recsql.models import shared
from recsql.models.declaration import Algorithm, Data, Recipe, Setting, Settings, Shortcuts
from recsql.plans.dialects import Dialect, Raw
from recsql.plans.plan import Computed, Nodes, Source, Step, Workbench, blockwise, step

if TYPE_CHECKING:
    import pyarrow as pa

TOKEN_SETTINGS = {
    "min_df": Setting(int, 1, "Documents that a term needs.", lowest=1, search=(1, 2, 5)),
    "stem": Setting(str, None, "A stemmer: porter, or a language. Needs fit."),
    "ngrams": Setting(int, None, "Use runs of this many characters.", lowest=1, highest=10),
}


def token_settings(**given: Any) -> dict[str, Any]:
    return {name: TOKEN_SETTINGS[name].check(name, value) for name, value in given.items()}


def _stems(bench: Workbench) -> "pa.Table":
    import pyarrow as pa
    import snowballstemmer

    words = bench.table("words")["word"].to_pylist()
    stems = snowballstemmer.stemmer(bench.settings["stem"]).stemWords(words)
    return pa.table({"word": pa.array(words, pa.string()), "stem": pa.array(stems, pa.string())})


def token_steps(settings: Settings) -> Nodes:
    """Bind `tokens` for the text in `documents`."""
    if settings["stem"] is None:
        ngrams = settings["ngrams"]
        words = Step("words", values={"min_length": 1 if ngrams else 2})
        return {
            "words": words,
            "letter_pairs": Step("ngram_tokens", {"words": "unspaced_words"}, {"ngrams": 2}),
            "tokens": "ngram_tokens" if ngrams else "word_tokens",
        }
    import snowballstemmer

    if settings["ngrams"]:
        raise RecsqlError("stem works on words and ngrams on characters. Choose one.")
    if settings["stem"] not in (languages := snowballstemmer.algorithms()):
        raise RecsqlError(f"stem must be one of {', '.join(languages)}, not {settings['stem']!r}.")
    return token_steps({"stem": None, "ngrams": None}) | {
        "distinct_words": step("select distinct word from words"),
        "stems": Computed(_stems, {"words": "distinct_words"}),
        "tokens": "stem_tokens",
    }


def joined_text(dialect: Dialect, columns: Sequence[str]) -> str:
    """An expression for the text in some columns, with spaces between."""
    texts = [f"coalesce({dialect.cast(Raw(dialect.quote(c)), 'varchar')}, '')" for c in columns]
    return " || ' ' || ".join(texts) or dialect.cast("", "varchar")


def text_steps(settings: Settings, data: Data) -> Nodes:
    """Binds `text_knn_weights` for the items' text."""
    stored = {column.lower(): column for column in data.text_columns}
    columns = [stored.get(c.lower(), c) for c in settings["columns"] or data.text_columns]
    text = joined_text(data.dialect, columns)
    return token_steps(settings) | {
        "documents": Source(f"(select item_id as id, {text} as text from {data.items} as items)"),
        # The vocabulary and the TF-IDF weights both read it.
        "term_counts": Step("term_counts", costly=True),
        "text_proposals": blockwise("text_proposals"),
    }


DOCUMENTS_HASH = step("select row_hash(id, text) as hashed from documents")


def _text_knn(settings: Settings, data: Data) -> Recipe:
    steps = shared.votes("reversed", settings) | text_steps(settings, data)
    return Recipe(
        steps | {"pair_sums": "text_proposals.shared_words", "neighbours": "text_knn_weights"},
        (*shared.clock(settings), "neighbours"),
        shortcuts=Shortcuts(scored_alias="one", similar_alias="one"),
        watch=DOCUMENTS_HASH,
        without_ratings=True,
    )


TEXT_KNN = Algorithm(
    "text_knn",
    "Items whose text is like that of the user's items, rated or not.",
    "ranking",
    _text_knn,
    {
        "columns": Setting(list, None, "Columns of items to read; by default all text ones."),
        "k": shared.neighbours(50, "Neighbours kept per item.", (20, 50, 100, 200)),
        **TOKEN_SETTINGS,
        "max_pairs": Setting(
            int, 100_000_000, "Bounds the search for neighbours.", lowest=1, highest=10**12
        ),
        "half_life": shared.HALF_LIFE,
    },
)
