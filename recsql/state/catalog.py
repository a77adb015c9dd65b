"""What recsql remembers about one installation. It is stored as JSON in `recsql_catalog`."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from recsql.ids import Kind


@dataclass
class Fit:
    """A stored fit of one model.

    - `tables`: the table that holds each stored step.
    - `digest`: a hash of the formulas and settings that it was computed with.
    - `watched`: a hash of its inputs other than the users' rows, such as the items' text.
    - `rebuild`: marks it as stale even if all hashes match, so the next `fit` computes it again.
    - `views`: the public views over its tables.
    """

    tables: dict[str, str]
    digest: str
    watched: str
    fitted_at: str
    rebuild: bool = False
    views: list[str] = field(default_factory=list)


@dataclass
class ForeignTable:
    """A table that the user owns and recsql only reads.

    - `name`: the parts of its qualified name.
    - `columns`: its column for each role, such as "user", "item" or "time".
    - `casts`: for an id, the type to read it as. For a time, the number of its units in a
      second, or "zoned" if it has a time zone.
    - `others`: further columns, which are passed on under their own names.
    """

    name: list[str]
    columns: dict[str, str]
    casts: dict[str, str] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)


@dataclass
class Origin:
    """The tables that `use` points at, and how to read them."""

    ratings: ForeignTable
    items: ForeignTable | None = None
    implicit: bool = False
    unrated: float | None = None
    duplicates: str = "latest"

    @property
    def has_ratings(self) -> bool:
        return "rating" in self.ratings.columns and not self.implicit

    @property
    def has_counts(self) -> bool:
        return "rating" in self.ratings.columns and self.implicit

    @property
    def has_events(self) -> bool:
        roles = self.ratings.columns
        interactions = not self.has_ratings or self.unrated is not None
        return "basket" in roles or "event" in roles or ("time" in roles and interactions)


@dataclass
class TextModel:
    """A classifier, or a set of TF-IDF views. Only the latter has a `table`, whose `others` are
    the columns of text."""

    settings: dict[str, Any]
    tables: dict[str, str] = field(default_factory=dict)
    label_type: str = "varchar"
    table: ForeignTable | None = None


@dataclass
class Catalog:
    """The whole record of an installation.

    - `suffix`: random letters that keep its internal names apart from another installation's.
    - `epoch`: counts the changes that make every fit invalid, including fits held in memory.
    - `objects`: the kind of each object that recsql created. Nothing else is ever dropped.
    - `origin`: the tables that `use` points at, or None if recsql stores the ratings.
    - `text_columns`, `vector_columns`: the columns of `items` with text, and with arrays of
      floats.
    - `outputs`: the tables that lists were written to. Of these, `borrowed` has those that
      someone else created, and `histories` those that hold past runs.
    - `event_weights`: the weight of each type of event that was loaded or given a weight.
    - `load_digests`: a hash of each recent load of interactions, to recognise a repeated load.
    - `to_refit`: the models that an upgrade has yet to fit again.
    """

    suffix: str
    version: str
    made_schema: bool = False
    epoch: int = 0
    objects: dict[str, str] = field(default_factory=dict)
    ids: dict[str, Kind] = field(
        default_factory=lambda: {"user_id": "integer", "item_id": "integer"}
    )
    origin: Origin | None = None
    scale: list[float] | None = None
    baskets: bool = False
    text_columns: list[str] = field(default_factory=lambda: ["title"])
    vector_columns: list[str] = field(default_factory=list)
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    fits: dict[str, Fit] = field(default_factory=dict)
    outputs: list[list[str]] = field(default_factory=list)
    borrowed: list[list[str]] = field(default_factory=list)
    histories: list[list[str]] = field(default_factory=list)
    texts: dict[str, TextModel] = field(default_factory=dict)
    event_weights: dict[str, float] = field(default_factory=dict)
    stores_events: bool = False
    load_digests: list[str] = field(default_factory=list)
    to_refit: list[str] = field(default_factory=list)

    @property
    def has_events(self) -> bool:
        """Whether `events` may hold more than `ratings` does, such as types, baskets, or several
        times for one user and item."""
        return self.origin.has_events if self.origin else self.stores_events

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def version_of(text: str) -> str:
        return str(json.loads(text)["version"])

    @classmethod
    def loads(cls, text: str) -> "Catalog":
        fields = json.loads(text)
        fields["fits"] = {name: Fit(**fit) for name, fit in fields["fits"].items()}
        if origin := fields["origin"]:
            tables = {k: ForeignTable(**origin[k]) for k in ("ratings", "items") if origin[k]}
            fields["origin"] = Origin(**origin | tables)
        fields["texts"] = {
            name: TextModel(**model | {"table": model["table"] and ForeignTable(**model["table"])})
            for name, model in fields["texts"].items()
        }
        return cls(**fields)
