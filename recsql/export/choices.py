"""The models of an export, with what they take from the database in `weights_from`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from recsql.database import Database, connect
from recsql.errors import RecsqlError
from recsql.lists.options import OPTIONS, ListOptions
from recsql.models import ALGORITHMS, DEFAULT_RANKER
from recsql.models.declaration import as_text
from recsql.models.scoring import Scorer
from recsql.plans.dialects import Dialect
from recsql.plans.plan import Computed
from recsql.state import relations
from recsql.state.catalog import Catalog

Choice = str | tuple[str, Mapping[str, Any]]
"""A model's name, alone or with settings."""
Rows = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Fitted:
    """What an export takes from a fit: the rows of each stage that it learned, and the names of
    all stages that it stored."""

    learned: Mapping[str, Rows]
    stages: frozenset[str]
    fitted_at: str


@dataclass(frozen=True)
class Chosen:
    """`name` is an algorithm's, or a stored model's. The SQL in its stored `lists` options is
    written for `dialect`."""

    name: str
    algorithm: str
    settings: Mapping[str, Any]
    lists: ListOptions = field(default_factory=ListOptions)
    dialect: Dialect | None = None
    fitted: Fitted | None = None

    @property
    def spelled(self) -> str:
        """As `--model` takes it."""
        if self.name != self.algorithm:
            return self.name
        values = {
            n: "none" if value is None else as_text(value) for n, value in self.settings.items()
        }
        return f"{self.name}:{','.join(map('='.join, values.items()))}".rstrip(":")

    def lists_in(self, dialect: Dialect) -> ListOptions:
        """The stored options, with their SQL translated."""
        import sqlglot

        if self.dialect in (None, dialect):
            return self.lists
        assert self.dialect
        translated = {
            name: sqlglot.transpile(value, self.dialect.name, dialect.name)[0]
            for name, value in self.lists.items()
            if isinstance(value, str)
        }
        return self.lists.changed(**translated)


@contextmanager
def opened(weights_from: Any) -> Iterator[Database | None]:
    if weights_from is None or isinstance(weights_from, Database):
        yield weights_from
    else:
        with connect(weights_from, read_only=True, create=False) as db:
            yield db


def chosen(given: Any, db: Database | None) -> list[Chosen]:
    """Each of the models in the option `model`, once."""
    single = isinstance(given, str) or (len(given) == 2 and isinstance(given[1], Mapping))
    found: list[Chosen] = []
    for choice in [given] if single else given or [DEFAULT_RANKER]:
        name, settings = (choice, {}) if isinstance(choice, str) else choice
        model = _stored(db, name, settings) if db else _built_in(name, settings)
        if model not in found:
            found.append(model)
    return found


def _built_in(name: str, settings: Mapping[str, Any]) -> Chosen:
    if name not in ALGORITHMS:
        raise RecsqlError(
            f"There is no model {name!r}. Models: {', '.join(ALGORITHMS)}. For one that you have "
            "named, give its database with --weights-from."
        )
    return Chosen(name, name, ALGORITHMS[name].check(settings))


def _stored(db: Database, name: str, changes: Mapping[str, Any]) -> Chosen:
    installation = db.installation
    state = installation.state()
    algorithm, settings = relations.declared(state.catalog, name)
    settings = {**settings, **ALGORITHMS[algorithm].check(changes)}
    lists = ListOptions.checked("rank", _as_given(relations.list_options(state.catalog, name)))
    model = Chosen(name, algorithm, settings, lists, installation.engine.dialect)
    if not _learned_stages(relations.scorer(state.catalog, state.data, name, algorithm, settings)):
        return model
    holder = _fitted_name(state.catalog, model)
    scorer, fit = installation.scorer(state, holder), relations.fit_of(state.catalog, holder)
    stages = _learned_stages(scorer)
    if not (fit and scorer.tables.keys() >= set(stages)):
        raise RecsqlError(
            f"The database in weights_from has no weights for {name}. "
            f"Run `recsql fit --model {name}` on it first."
        )
    learned = {
        stage: installation.engine.arrow(f"select * from {scorer.tables[stage].sql}").to_pylist()
        for stage in stages
    }
    return replace(model, fitted=Fitted(learned, frozenset(scorer.tables), fit.fitted_at))


def _as_given(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A source of pairs is stored with its types, and is given as a SELECT."""
    return {
        name: f"select user_id, item_id from {value['relation']} as pairs"
        if isinstance(value, Mapping)
        else value
        for name, value in stored.items()
        if name in OPTIONS
    }


def _learned_stages(scorer: Scorer) -> list[str]:
    """The stages that a fit learns in Python, and that SQL has a default for."""
    learned = scorer.recipe.learned
    return [stage for stage in scorer.stages if isinstance(learned.get(stage), Computed)]


def _fitted_name(catalog: Catalog, model: Chosen) -> str:
    """A fitted model with the same settings, or else the one that the choice names."""
    complete = ALGORITHMS[model.algorithm].complete
    for name in (model.name, *relations.models_of(catalog, model.algorithm)):
        settings = relations.declared(catalog, name)[1]
        if complete(settings) == complete(model.settings) and relations.fit_of(catalog, name):
            return name
    return model.name
