"""Running a sweep's jobs on a Dask cluster.

Workers need the same spkexplore, but no shared disk. The scheduler sends the corpus to each worker
when it joins, a user's system travels with each job, and scores return to the caller. Dask
reassigns the jobs of a lost worker.
"""

import pickle
import pkgutil
import sys
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from spkexplore.corpus.recordings import Corpus
from spkexplore.errors import InputError
from spkexplore.experiment.sweep import store
from spkexplore.experiment.sweep.execution import Job, run_job
from spkexplore.experiment.sweep.store import CODE_DIGEST
from spkexplore.runtime.fingerprint import is_user_module
from spkexplore.systems.base import Scores
from spkexplore.units import Seconds

try:
    import cloudpickle
    import distributed
except ImportError as error:
    raise InputError('A cluster needs Dask: pip install "spkexplore[cluster]".') from error

_INSTALL_HINT = 'Install the same version on every machine: pip install "spkexplore[cluster]".'


@dataclass
class _CorpusPlugin(distributed.WorkerPlugin):
    corpus: Corpus = field(repr=False)


def _require_same_code(node: str, digest: str, expected_digest: str) -> None:
    if digest != expected_digest:
        raise InputError(
            f"The {node} has another version of spkexplore, which might give other scores. "
            + _INSTALL_HINT
        )


def _check_installations(client: Any) -> None:
    """Read each node's `CODE_DIGEST` through a standard library function, which any can load."""
    name = f"{store.__name__}:CODE_DIGEST"
    replies = client.run(pkgutil.resolve_name, name, on_error="return")
    digests = {f"worker at {address}": reply for address, reply in replies.items()}
    try:
        client.run_on_scheduler(pkgutil.resolve_name, name)
    except (ImportError, SyntaxError, AttributeError) as error:
        digests["scheduler"] = error
    for node, digest in digests.items():
        if isinstance(digest, Exception):
            raise InputError(f"The {node} cannot import spkexplore ({digest}). {_INSTALL_HINT}")
        _require_same_code(node, digest, CODE_DIGEST)


def _serialize_jobs(jobs: list[Job]) -> list[bytes]:
    """Pickle the user's own modules by value, so that no worker runs an outdated copy of them."""
    registered = cloudpickle.list_registry_pickle_by_value()
    names = [name for name in list(sys.modules) if name not in registered and is_user_module(name)]
    modules = {module.__name__: module for module in (sys.modules[name] for name in names)}
    for module in modules.values():
        cloudpickle.register_pickle_by_value(module)
    try:
        return [_serialize_job(job) for job in jobs]
    finally:
        for module in modules.values():
            cloudpickle.unregister_pickle_by_value(module)


def _serialize_job(job: Job) -> bytes:
    try:
        return cloudpickle.dumps(job)
    except (pickle.PicklingError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{_join_system_names(job)}: cannot be sent to a worker ({error}). Create such objects "
            "inside the system's functions, or run without a scheduler."
        ) from error


def _join_system_names(job: Job) -> str:
    return ", ".join(cell.system.name for cell in job)


def _run_worker_job(plugin_name: str, digest: str, names: str, payload: bytes) -> list[Scores]:
    worker: Any = distributed.get_worker()
    _require_same_code(
        f"worker at {worker.address}", CODE_DIGEST, digest
    )  # It may have joined late.
    try:
        job = pickle.loads(payload)
    except ImportError as error:
        raise InputError(
            f"{names}: the worker at {worker.address} lacks a library that it uses ({error})."
        ) from error
    return run_job(worker.plugins[plugin_name].corpus, job)


@dataclass(frozen=True)
class Cluster:
    """A runner for `run_sweep` that uses the scheduler at `address`.

    It waits up to `timeout` seconds for the scheduler, and as long again for its first worker.
    """

    address: str
    timeout: Seconds = 30

    def __call__(self, corpus: Corpus, jobs: list[Job]) -> Iterator[tuple[Job, list[Scores]]]:
        plugin_name, payloads = f"spkexplore-{uuid.uuid4().hex}", _serialize_jobs(jobs)
        with self._connect() as client:
            _check_installations(client)
            # `replace` drops the corpus's cached resampled copies.
            client.register_plugin(_CorpusPlugin(replace(corpus)), name=plugin_name)
            try:
                pending = {}
                for index, (job, payload) in enumerate(zip(jobs, payloads, strict=True)):
                    arguments = (plugin_name, CODE_DIGEST, _join_system_names(job), payload)
                    key = f"{plugin_name}-{index}"
                    pending[client.submit(_run_worker_job, *arguments, key=key)] = job
                for future in distributed.as_completed(pending, loop=client.loop):
                    yield pending.pop(future), future.result()
            except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
                raise InputError(
                    f"{self.address}: the cluster failed ({error}). The finished cells are kept; "
                    "run the sweep again to resume."
                ) from error
            finally:
                if client.status == "running":
                    client.unregister_worker_plugin(plugin_name)

    def _connect(self) -> Any:
        try:
            client = distributed.Client(self.address, timeout=self.timeout, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{self.address}: no Dask scheduler answers there. Start one with `dask "
                "scheduler`, and give its address, such as tcp://127.0.0.1:8786."
            ) from error
        try:
            client.wait_for_workers(1, timeout=self.timeout)
        except TimeoutError as error:
            client.close()
            raise InputError(
                f"{self.address}: the scheduler has no workers. Start some with `dask worker`."
            ) from error
        return client
