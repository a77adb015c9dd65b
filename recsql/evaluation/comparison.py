"""`evaluate`: several models side by side, on the same held-out rows."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import pandas as pd

from recsql.checks import listed
from recsql.errors import RecsqlError, advise
from recsql.evaluation import document, page, samples
from recsql.evaluation.metrics import HEADLINES, METRICS
from recsql.evaluation.protocol import Protocol, one_of
from recsql.evaluation.splits import Fold, NothingToTestError, Splitter
from recsql.evaluation.trials import Trial, keep
from recsql.jobs.runner import Runner
from recsql.model import Model
from recsql.models import ALGORITHMS, DEFAULT_PREDICTOR, DEFAULT_RANKER
from recsql.models.declaration import as_text
from recsql.models.scoring import Scorer
from recsql.serving import handles
from recsql.serving.handles import PrivateHandle
from recsql.state import relations
from recsql.state.installation import Installation

# What each task's gains are measured against, unless the caller chooses.
_RIVALS = {"rating": "baseline", "ranking": "popular"}
_REPEATING = {"include_rated", "max_repeats"}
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
    against: Any = None,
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
    task: str | None = None,
    seed: int = 0,
    report: str | os.PathLike[str] | None = None,
    **list_options: Any,
) -> pd.DataFrame:
    """One row of metrics per model, as docs/evaluation.md describes. Nothing stored changes.

    The frame's `attrs["method"]` says what was held out, and `attrs["against"]` names the model
    that each task's gains are measured against.
    """
    options = {
        k: v
        for k, v in locals().items()
        if k not in ("installation", "models", "against", "task", "report", "list_options")
    }
    protocol = Protocol.checked(**options, **list_options)
    task = None if task is None else one_of("task", task, tuple(METRICS))
    path = None if report is None else document.destination(report)
    chosen = None if models is None else _labelled(installation, models)
    trials: dict[str, Trial] = {}
    rivals: dict[str, str] = {}
    if chosen is not None:
        trials, rivals = _trials(installation, chosen, against, task, protocol)
    found = _compared(installation, protocol, trials, rivals, against, task, sampled=bool(path))
    if path:
        other = _other_question(installation, found)
        shown = found.samples or (other.samples if other else [])
        others = [other.results] if other else []
        page.write(path, found.results, found.trials, found.protocol, shown, others)
    return found.results


@dataclass(frozen=True)
class _Comparison:
    """`protocol` has the split that the data led to."""

    results: pd.DataFrame
    trials: dict[str, Trial]
    protocol: Protocol
    samples: list[samples.Sample]
    has_times: bool


def _other_question(installation: Installation, first: _Comparison) -> _Comparison | None:
    """A report on data with times shows the lists both for the coming weeks and for the very next
    row. This is whichever of those the caller did not ask for, if the data can answer it."""
    rival = first.results.attrs["against"].get("ranking")
    if not (rival and first.has_times) or first.protocol.split == "given":
        return None
    split = None if first.protocol.split == "replay" else "replay"
    usual = {"test_size": Protocol.test_size, "folds": Protocol.folds}
    protocol = replace(first.protocol, split=split, cutoff=None, why="", **usual)  # type: ignore[arg-type]
    trials = {
        label: Trial(trial.scorer, ("ranking",))
        for label, trial in first.trials.items()
        if "ranking" in trial.tasks
    }
    try:
        return _compared(installation, protocol, trials, {"ranking": rival}, sampled=True)
    except NothingToTestError:
        return None


def _compared(
    installation: Installation,
    protocol: Protocol,
    trials: dict[str, Trial],
    rivals: dict[str, str],
    against: Any = None,
    task: str | None = None,
    *,
    sampled: bool,
) -> _Comparison:
    """Run the trials on every fold. Without any, the default models are tried."""
    sizes: Counter[str] = Counter()
    with Runner(installation.engine, installation.progress).job() as job:
        catalog = installation.state().catalog
        splitter = Splitter(job, catalog, unfitted(installation, _RIVALS["ranking"]), protocol)
        kept = set(job.tables.values())
        for fold in splitter.folds():
            if not trials:  # The default models depend on whether the fold has ratings.
                defaults = _defaults(fold, task)
                trials, rivals = _trials(installation, defaults, against, task, protocol)
            shared = set(job.tables.values())
            sizes.update(fold.sizes, folds=1)
            for trial in trials.values():
                trial.run(job, fold, protocol)
                kept.update(trial.totals)
                # Each model starts from the bare fold, so that its seconds are its own.
                shared.update([trial.hits] if trial.hits else [])
                keep(job, shared | kept)
            shown = samples.collect(job, fold, trials) if sampled and not fold.asking else []
            keep(job, kept)
        rival_trials = {kind: trials[label] for kind, label in rivals.items()}
        rows = [trial.estimates(job, rival_trials) for trial in trials.values()]
    results = pd.DataFrame(rows, columns=COLUMNS, dtype=float)
    results.insert(0, "model", list(trials))
    results.attrs["method"] = _method(splitter, sizes, trials)
    results.attrs["against"] = rivals
    results.attrs["split"] = splitter.protocol.split
    return _Comparison(results, trials, splitter.protocol, shown, splitter.has_times)


def as_model(installation: Installation, model: Any) -> Model:
    if not isinstance(model, str | Model):
        raise RecsqlError(f"{model!r} is not a model. Give its name, or one from db.model().")
    return Model(handles.find(installation, model)) if isinstance(model, str) else model


def unfitted(installation: Installation, given: Any) -> Scorer:
    """A model's settings on this database, without any fit that it has."""
    model, state = as_model(installation, given), installation.state()
    declared = model.name, model.algorithm, model.settings
    return relations.scorer(state.catalog, state.data, *declared, options=model.list_options)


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
    """A model's name. A private model has none, so it gets its algorithm's name and the settings
    in which it differs, as in `rp3beta:k=5`."""
    if not isinstance(model.handle, PrivateHandle):
        return model.name
    _, stored = relations.declared(installation.state().catalog, model.algorithm)
    usual = ALGORITHMS[model.algorithm].complete(stored)
    changed = [f"{k}={as_text(v)}" for k, v in model.settings.items() if v != usual[k]]
    return model.name + (":" + ",".join(changed) if changed else "")


def _defaults(fold: Fold, task: str | None) -> dict[str, Any]:
    rated = task == "rating" or (fold.sizes["rated"] and fold.sizes["asked"])
    names = [DEFAULT_PREDICTOR] if rated else []
    return {name: name for name in (names if task == "rating" else [*names, DEFAULT_RANKER])}


def _trials(
    installation: Installation,
    models: Mapping[str, Any],
    against: Any,
    task: str | None,
    protocol: Protocol,
) -> tuple[dict[str, Trial], dict[str, str]]:
    """The trials by their labels, and the label of the rival in each task that is scored.

    Besides the given models, there is a trial for each of them without its boost, for `against`,
    for the usual rival of each task, and for `trending` if lists are scored.
    """

    def trial(model: Any) -> Trial:
        scorer = unfitted(installation, model)
        if task == "rating" and not scorer.rates:
            raise RecsqlError(f"{scorer.name} ranks items and predicts no ratings. Leave out task.")
        repeats = scorer.algorithm.repeats or scorer.list_options.keys() & _REPEATING
        if repeats and not protocol.repeats:
            advise(f"{scorer.name} suggests repeats, which count only with repeats=True.")
        both = scorer.rates and task == "ranking"
        return Trial(scorer, tuple(METRICS) if both else (scorer.algorithm.task,))

    trials = {}
    for label, model in models.items():
        trials[label] = given = trial(model)
        if "ranking" in given.tasks and "boost" in protocol.filters.over(given.scorer):
            trials[f"{label} without boost"] = Trial(given.scorer, ("ranking",), is_boosted=False)
    scored = [kind for kind in METRICS if any(kind in each.tasks for each in trials.values())]
    rivals = {kind: _RIVALS[kind] for kind in scored}
    if against is not None:
        label = _label_among(installation, against, trials)
        if label not in trials:
            trials[label] = trial(against)
        if not (contested := set(scored) & set(trials[label].tasks)):
            raise RecsqlError(
                f"{label} cannot be compared with these models, since one side predicts ratings "
                "and the other ranks items. Pass task='ranking' to compare their lists."
            )
        rivals |= dict.fromkeys(contested, label)
    for kind, usual in _RIVALS.items():
        if usual in trials and trials[usual].scorer.algorithm.name != usual:
            raise RecsqlError(f"The label {usual} is for the comparison model. Choose another.")
        if usual not in trials and kind in scored:
            trials[usual] = trial(usual)
    if "ranking" in scored:
        trials.setdefault("trending", trial("trending"))
    return trials, rivals


def _label_among(installation: Installation, against: Any, trials: Mapping[str, Trial]) -> str:
    """The label of the trial that `against` means, or else a new label for it."""
    if isinstance(against, str) and against in trials:
        return against
    model = as_model(installation, against)
    for label, trial in trials.items():
        if (trial.scorer.name, dict(trial.scorer.settings)) == (model.name, dict(model.settings)):
            return label
    if (label := _label(installation, model)) in trials:
        raise RecsqlError(f"The label {label} is for the comparison model. Choose another.")
    return label


def _method(splitter: Splitter, sizes: Mapping[str, int], trials: Mapping[str, Trial]) -> str:
    protocol = splitter.protocol
    tasks = {task for trial in trials.values() for task in trial.tasks}
    folds, unit = sizes["folds"], "window" if protocol.split == "replay" else "fold"
    scored = [f"{sizes['asked']:,} ratings"] if "rating" in tasks else []
    if "ranking" in tasks:
        scored.append(f"{sizes['listed_users']:,} lists of {protocol.n}")
    return (
        f"{protocol.describe(baskets=splitter.baskets)} Trained on "
        f"{sizes['ratings'] // folds:,} rows{f' per {unit}' if folds > 1 else ''}, "
        f"and scored {' and '.join(scored)}."
    )
