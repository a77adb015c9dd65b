"""`evaluate`: several models side by side, on the same held-out rows."""

import os
from collections import Counter
from collections.abc import Mapping
from datetime import date
from typing import Any

import pandas as pd

from recsql.checks import listed
from recsql.errors import RecsqlError, advise
from recsql.evaluation import page, samples
from recsql.evaluation.protocol import Protocol, one_of
from recsql.evaluation.splits import Fold, Splitter
from recsql.evaluation.trials import HEADLINES, METRICS, RIVALS, Trial, keep
from recsql.jobs.runner import Runner
from recsql.model import Model
from recsql.models import DEFAULT_PREDICTOR, DEFAULT_RANKER
from recsql.models.declaration import as_text
from recsql.models.scoring import Scorer
from recsql.serving import handles
from recsql.serving.handles import PrivateHandle
from recsql.state import relations
from recsql.state.installation import Installation

_MEASURED = [*METRICS["rating"], *METRICS["ranking"]]
_GAINS = [f"{metric}_gain" for metric in HEADLINES.values()]
COLUMNS = [
    *_MEASURED,
    "seconds",
    *(f"{m}_{end}" for m in _MEASURED if m != "coverage" for end in ("low", "high")),
    *(gain + end for gain in _GAINS for end in ("", "_low", "_high")),
]


def evaluate(
    installation: Installation,
    models: Any = None,
    *,
    split: str | None = None,
    test: Any = None,
    test_options: Mapping[str, Any] | None = None,
    test_size: float = 0.2,
    folds: int = 5,
    last: int = 1,
    cutoff: str | date | None = None,
    n: int = 10,
    liked: float | None = None,
    repeats: bool = False,
    hit_events: Any = None,
    where: str | None = None,
    candidates: Any = None,
    exclude: Any = None,
    exclude_events: Any = None,
    min_ratings: int | None = None,
    max_per: tuple[str, int] | None = None,
    task: str | None = None,
    seed: int = 0,
    report: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """One row of metrics per model, as docs/evaluation.md describes. Nothing stored changes.

    The frame's `attrs["method"]` says what was held out.
    """
    options = {
        k: v for k, v in locals().items() if k not in ("installation", "models", "task", "report")
    }
    protocol = Protocol.checked(**options)
    task = None if task is None else one_of("task", task, tuple(METRICS))
    path = None if report is None else page.destination(report)
    chosen = None if models is None else _labelled(installation, models)
    trials = {} if chosen is None else _trials(installation, chosen, task, protocol)
    sizes: Counter[str] = Counter()
    with Runner(installation.engine, installation.progress).job() as job:
        catalog = installation.state().catalog
        splitter = Splitter(job, catalog, unfitted(installation, RIVALS["ranking"]), protocol)
        kept = set(job.tables.values())
        for fold in splitter.folds():
            trials = trials or _trials(installation, _defaults(fold, task), task, protocol)
            shared = set(job.tables.values())
            sizes.update(fold.sizes)
            for trial in trials.values():
                trial.run(job, fold, protocol)
                kept.update(trial.totals)
                # Each model starts from the bare fold, so that its seconds are its own.
                shared.update([trial.hits] if trial.hits else [])
                keep(job, shared | kept)
            shown = samples.collect(job, fold, trials) if path else []
            keep(job, kept)
        rivals = {kind: trials[name] for kind, name in RIVALS.items() if name in trials}
        rows = [trial.estimates(job, rivals) for trial in trials.values()]
    results = pd.DataFrame(rows, columns=COLUMNS, dtype=float)
    results.insert(0, "model", list(trials))
    results.attrs["method"] = _method(splitter, sizes, trials)
    if path:
        page.write(path, results, trials, protocol, shown)
    return results


def as_model(installation: Installation, model: Any) -> Model:
    if not isinstance(model, str | Model):
        raise RecsqlError(f"{model!r} is not a model. Give its name, or one from db.model().")
    return Model(handles.find(installation, model)) if isinstance(model, str) else model


def unfitted(installation: Installation, given: Any) -> Scorer:
    """A model's settings on this database, without any fit that it has."""
    model, state = as_model(installation, given), installation.state()
    return relations.scorer(state.catalog, state.data, model.name, model.algorithm, model.settings)


def _labelled(installation: Installation, models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping):
        labelled = {str(label): model for label, model in models.items()}
    else:
        resolved = [as_model(installation, model) for model in listed(models)]
        labelled = {_label(installation, model): model for model in resolved}
    if not labelled:
        raise RecsqlError("models is empty. Name some, or leave it out for the default ones.")
    return labelled


def _label(installation: Installation, model: Model) -> str:
    """A private model has no name of its own, so it goes by what sets it apart."""
    if not isinstance(model.handle, PrivateHandle):
        return model.name
    usual = as_model(installation, model.algorithm).settings
    changed = [f"{k}={as_text(v)}" for k, v in model.settings.items() if v != usual[k]]
    return model.name + (":" + ",".join(changed) if changed else "")


def _defaults(fold: Fold, task: str | None) -> dict[str, Any]:
    rated = task == "rating" or (fold.sizes["rated"] and fold.sizes["asked"])
    names = [DEFAULT_PREDICTOR] if rated else []
    return {name: name for name in (names if task == "rating" else [*names, DEFAULT_RANKER])}


def _trials(
    installation: Installation, models: Mapping[str, Any], task: str | None, protocol: Protocol
) -> dict[str, Trial]:
    """A trial for each model, for the rival of each task among them, and for `trending`."""

    def trial(model: Any) -> Trial:
        scorer = unfitted(installation, model)
        if task == "rating" and not scorer.rates:
            raise RecsqlError(f"{scorer.name} ranks items and predicts no ratings. Leave out task.")
        if scorer.algorithm.repeats and not protocol.repeats:
            advise(f"{scorer.name} suggests repeats, which count only with repeats=True.")
        both = scorer.rates and task == "ranking"
        return Trial(scorer, tuple(METRICS) if both else (scorer.algorithm.task,))

    trials = {label: trial(model) for label, model in models.items()}
    for kind, rival in RIVALS.items():
        if rival in trials and trials[rival].scorer.algorithm.name != rival:
            raise RecsqlError(f"The label {rival} is for the comparison model. Choose another.")
        if rival not in trials and any(kind in each.tasks for each in trials.values()):
            trials[rival] = trial(rival)
    if RIVALS["ranking"] in trials:
        trials.setdefault("trending", trial("trending"))
    return trials


def _method(splitter: Splitter, sizes: Mapping[str, int], trials: Mapping[str, Trial]) -> str:
    protocol = splitter.protocol
    tasks = {task for trial in trials.values() for task in trial.tasks}
    folds = protocol.folds if protocol.split == "kfold" else 1
    scored = [f"{sizes['asked']:,} ratings"] if "rating" in tasks else []
    if "ranking" in tasks:
        scored.append(f"{sizes['listed_users']:,} lists of {protocol.n}")
    return (
        f"{protocol.describe(baskets=splitter.baskets)} Trained on "
        f"{sizes['ratings'] // folds:,} rows{' per fold' if folds > 1 else ''}, "
        f"and scored {' and '.join(scored)}."
    )
