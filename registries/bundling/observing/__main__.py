"""Writes the tables of `ObservedFacts` as JSON to the path that it is given."""

import json
import os
import pickle
import random
import signal
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from .device import Backend, build, torch
from .models import MODELS
from .samples import Call, op_infos, plain_calls, recurrent_calls, sample_calls
from .trees import Tables, add_events

_CPU_SECONDS_PER_JOB = 10
_COMPOSITE_KEYS = (
    "CompositeImplicitAutograd",
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
)

_Job = Callable[[], Iterator[Call]]


def observe(backend: Backend) -> dict[str, Any]:
    composites = [
        name
        for name in sorted(torch._C._dispatch_get_all_op_names())
        if name.startswith("aten::")
        and torch._C._dispatch_has_computed_kernel_for_dispatch_key(name, "PrivateUse1")
        if any(torch._C._dispatch_has_kernel_for_dispatch_key(name, key) for key in _COMPOSITE_KEYS)
    ]
    raising = [name for name in composites if name.endswith("_overrideable") and _only_raises(name)]
    for name in raising:
        backend.take_over(name)
    infos = op_infos()
    backend.log_calls()
    tables: Tables = {}
    _run_apart(backend, tables, [partial(sample_calls, info) for info in infos] + [recurrent_calls])
    unseen = [name for name in composites if name not in tables["calls"] and name not in raising]
    _run_apart(backend, tables, [partial(plain_calls, name) for name in unseen])
    # Last, as a process that has run a backward pass cannot fork one that does.
    models: Counter[str] = Counter()
    for model in MODELS:
        _seed()
        model()
        events = backend.take_events()
        add_events(tables, events)
        models.update({event[1] for event in events if event[0] == "kernel"})
    return {
        **{table: _listed(rows) for table, rows in tables.items()},
        "raising": dict.fromkeys(raising, True),
        "models": {name: round(100 * count / len(MODELS)) for name, count in sorted(models.items())},
    }


def _listed(rows: dict[str, set[str]]) -> dict[str, str]:
    def short(names: set[str]) -> str:
        return " ".join(sorted(name.removeprefix("aten::") for name in names))

    return {name: short(rows[name]) for name in sorted(rows) if name.startswith("aten::")}


def _only_raises(name: str) -> bool:
    try:
        next(plain_calls(name))()
    except NotImplementedError:
        return True
    return False


def _seed() -> None:
    random.seed(0)
    import_module("numpy").random.seed(0)
    torch.default_generator.manual_seed(0)


def _run_apart(backend: Backend, tables: Tables, jobs: Sequence[_Job]) -> None:
    """Some arguments crash PyTorch. That ends a forked process, and the next starts after the job."""
    done = 0
    while done < len(jobs):
        reading, writing = os.pipe()
        if not (child := os.fork()):
            with open(writing, "wb", buffering=0) as pipe:
                for job in jobs[done:]:
                    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_PER_JOB)
                    pickle.dump(_run(backend, job), pipe)
            os._exit(0)
        os.close(writing)
        with open(reading, "rb") as results, suppress(EOFError):
            while True:
                for table, rows in pickle.load(results).items():
                    for name, names in rows.items():
                        tables.setdefault(table, {}).setdefault(name, set()).update(names)
                done += 1
        done += bool(os.waitpid(child, 0)[1])


def _run(backend: Backend, job: _Job) -> Tables:
    tables: Tables = {}
    _seed()
    with suppress(Exception):
        for call in job():
            backend.take_events()
            try:
                call()
            except Exception as error:
                # A call that was refused says nothing. One that only lacks a CPU kernel did ask for it.
                if "from the 'CPU' backend" not in str(error):
                    continue
            add_events(tables, backend.take_events())
    return tables


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        loaded = Backend(build(Path(folder)))
    answer = {"torch": str(torch.__version__), "facts": {"observed": observe(loaded)}}
    Path(sys.argv[1]).write_text(json.dumps(answer), encoding="utf-8")
    os._exit(0)
