"""Fit models after a load."""

import time
from dataclasses import replace
from typing import Literal

from recsql.data.reports import LoadReport
from recsql.errors import SourceError, advise
from recsql.jobs.runner import Runner
from recsql.models import DEFAULT_PREDICTOR, DEFAULT_RANKER
from recsql.models.scoring import Scorer
from recsql.serving import fitting, status
from recsql.serving.handles import Handle
from recsql.state.installation import Installation

Choice = bool | Literal["slow"] | None
_MATERIAL_SHARE = 0.1


def after_load(installation: Installation, report: LoadReport, fit: Choice) -> LoadReport:
    """Unless `fit` is False, refit what the load voided or left materially stale. "slow" adds
    the default models where a fit pays. True adds them anyway, and every stale fit."""
    stale = _stale(installation)
    wanted = []
    if fit is not False:
        material = [
            name
            for name in stale
            if fit is True or Handle(installation, name).look(_drift) > _MATERIAL_SHARE
        ]
        wanted = [*report.unfitted, *material]
    for name in (DEFAULT_RANKER, DEFAULT_PREDICTOR) if fit else ():
        fitted = name in installation.state().catalog.fits
        if fit is True or fitted or Handle(installation, name).look(fitting.is_slow):
            wanted.append(name)

    def has_data(name: str) -> bool:
        return Handle(installation, name).look(fitting.has_data)

    seconds = {}
    for name in filter(has_data, dict.fromkeys(wanted)):
        started = time.perf_counter()
        try:
            Handle(installation, name).fit()
        except SourceError as error:
            advise(f"The rows are loaded, but {name} could not be fitted again. {error}")
            continue
        seconds[name] = time.perf_counter() - started
    return replace(
        report,
        fitted=seconds,
        unfitted=[name for name in report.unfitted if name not in seconds and has_data(name)],
        stale=[name for name in stale if name not in seconds],
    )


def _drift(runner: Runner, scorer: Scorer) -> float:
    """The share of new rows or of new items since the fit, whichever is larger."""
    (shares,) = runner.rows(fitting.against_fit(scorer.plan, scorer), "drift").rows
    return float(max(shares))


def _stale(installation: Installation) -> list[str]:
    if not installation.state().catalog.fits:
        return []
    return [model["model"] for model in status.status(installation).models if model["stale"]]
