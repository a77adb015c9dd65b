"""Run each contestant in a process of its own, and print the figures as Markdown."""

import gc
import importlib
import json
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

Result = dict[str, Any]


def run(job: str, *arguments: object, python: str = sys.executable) -> Result:
    """Call `module.function` of this package. The result also has the process's peak memory."""
    command = [python, "-m", "benchmarks.harness", job, json.dumps(arguments, default=str)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    if done.returncode:
        raise SystemExit(f"{job} failed:\n{done.stderr[-2000:]}")
    result: Result = json.loads(done.stdout.splitlines()[-1])
    return result


def middle(results: Iterable[Result]) -> Result:
    """The run with the median time."""
    ordered = sorted(results, key=lambda result: result["seconds"])
    return ordered[len(ordered) // 2]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def median_time(call: Callable[[Any], Any], arguments: Iterable[Any]) -> float:
    return statistics.median(timed(lambda: call(argument))[0] for argument in arguments)  # noqa: B023


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.5 else f"{seconds * 1000:.3g} ms"


def heading(*columns: str) -> None:
    print()
    row(columns)
    row(["---"] * len(columns))


def row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _peak_megabytes() -> int:
    """From Linux's own count: getrusage would include the parent's peak before the fork."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 // 10**6


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    module, function = sys.argv[1].split(".")
    job = getattr(importlib.import_module(f"benchmarks.{module}"), function)
    gc.freeze()  # what the imports made, which a first full collection would walk
    print(json.dumps(job(*json.loads(sys.argv[2])) | {"megabytes": _peak_megabytes()}))
