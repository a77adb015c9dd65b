"""Print the tables of docs/performance.md, or those of some sections."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import accuracy, calls, engines, replay, scale, serving, spark, versus, warehouses

PERFORMANCE = {
    "predictions": versus.predictions,
    "lists": versus.lists,
    "auto": versus.auto,
    "large": versus.large,
    "postgres": versus.postgres,
    "single": versus.single,
    "serving": serving.serving,
    "serving-large": serving.serving_large,
    "rules": serving.rules,
    "scale": scale.scale,
    "calls": calls.calls,
    "engines": engines.engines,
    "exported": warehouses.exported,
    "spark": spark.against_mllib,
    "spark-scale": spark.scaling,
    "text": versus.text,
    "vectors": versus.vectors,
}
SECTIONS = PERFORMANCE | {"accuracy": accuracy.accuracy, "replay": replay.replay}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "sections", nargs="*", help=f"Of {', '.join(SECTIONS)}. Default: all but the last two."
)
parser.add_argument("--data", default="ml-1m", help="The data set, where a section uses one.")
parser.add_argument("--repeat", type=int, default=3, help="Runs of each short job.")
parser.add_argument("--lenskit-python", default=sys.executable, help="A Python that has LensKit.")
parser.add_argument("--postgres", help="The URL of a database in which to create schemas.")
parser.add_argument("--pooled", help="The URL of another role there, through PgBouncer.")
parser.add_argument("--earlier", help="A checkout of an earlier version, to time beside this one.")
options = parser.parse_args()
if unknown := set(options.sections) - set(SECTIONS):
    parser.error(f"unknown section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
for section in options.sections or PERFORMANCE:
    with tempfile.TemporaryDirectory() as folder:
        SECTIONS[section](Path(folder), options)
