"""What recsql remembers about one installation. It is stored as JSON in `recsql_catalog`."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from recsql.ids import Kind


@dataclass
class Fit:
    """`tables` maps steps to the tables that hold them, and `views` show some of those.
    `rebuild` forces a full fit next time."""

    tables: dict[str, str]
    digest: str
    watched: str
    fitted_at: str
    rebuild: bool = False
    views: list[str] = field(default_factory=list)


@dataclass
class ForeignTable:
    """Someone else's table: its qualified name, and the column for each of our roles.

    `casts` holds the type that an id is read as and, for a time, its units per second or "zoned".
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
    """A classifier or, with a `table`, TF-IDF views over its `others` columns."""

    settings: dict[str, Any]
    tables: dict[str, str] = field(default_factory=dict)
    label_type: str = "varchar"
    table: ForeignTable | None = None


@dataclass
class Catalog:
    """`objects` maps each name that recsql created to its kind; nothing else is ever dropped.
    `epoch` counts the changes that void every fit, private ones too. `borrowed` lists the
    `outputs` that someone else created, and `histories` those that hold past runs.
    `event_weights` has the types that were met or given.
    `load_digests` has a hash of each recent load of interactions, to know it when it comes again.
    `text_columns` and `vector_columns` name the columns of `items` with text and arrays of floats.
    `to_refit` names the models that an upgrade has yet to fit again."""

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
        """Whether `events` may say more than the rows of `ratings` do."""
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
