"""The command that trains and applies a text classifier."""

from typing import Any

import click

from recsql.cli import common
from recsql.cli.output import note, rows_of, show
from recsql.errors import RecsqlError


@click.command()
@common.database_options
@click.argument("name")
@click.argument("texts", nargs=-1)
@click.option("--train", help="A table or file of labelled texts to train NAME on.")
@click.option("--text", help="The text column of --train and --file.")
@click.option("--label", help="The label column of --train.")
@click.option("--min-df", type=int, help="Documents that a term needs.")
@click.option("--stem", help="A stemmer: porter, or a language.")
@click.option("--ngrams", type=int, help="Use runs of this many characters as terms.")
@click.option("--file", help="A file of texts to classify.")
@click.option("--encoding", help="The files' encoding. Default: utf-8.")
@common.format_option
def classify(
    name: str,
    texts: tuple[str, ...],
    train: str | None,
    file: str | None,
    form: str | None,
    **options: Any,
) -> None:
    """Label TEXTS with the naive Bayes classifier NAME, training it first with --train."""
    if not (train or texts or file):
        raise RecsqlError("Give texts or --file to classify, or --train to train.")
    settings = common.given(options, ("text", "label", "min_df", "stem", "ngrams", "encoding"))
    with common.opened(options, write=bool(train), create=bool(train)) as db:
        classifier = db.classifier(name, train, **settings) if train else db.classifier(name)
        if train:
            note(f"Trained {classifier.name}: {len(classifier.vocabulary()):,} terms.")
        asked = list(texts)
        if file:
            asked += classifier.texts_in(file, **common.given(settings, ("text", "encoding")))
        if asked:
            show(rows_of(classifier.predict(asked).assign(text=asked)), form)
