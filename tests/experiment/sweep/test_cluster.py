"""A sweep on a real Dask scheduler, with every process on loopback and no dashboard."""

import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from spkexplore import InputError, RescoredSystem, Settings, evaluate
from spkexplore.experiment.sweep.execution import run_sweep
from spkexplore.experiment.sweep.grids import Plan, build_grid
from spkexplore.experiment.sweep.store import Shelf
from spkexplore.runtime.paths import PACKAGE
from spkexplore.systems.plugins import load_plugins
from spkexplore.systems.registry import SYSTEMS

distributed = pytest.importorskip("distributed")

from spkexplore.experiment.sweep import cluster  # noqa: E402

WORKER = """
import asyncio, sys, distributed.worker
distributed.worker.get_ip = lambda *args: "127.0.0.1"  # Dask then probes no route.

async def main(scheduler, name, directory):
    local = dict(host="127.0.0.1", dashboard=False, dashboard_address="127.0.0.1:0")
    worker = await distributed.Worker(
        scheduler, name=name, nthreads=1, local_directory=directory, **local
    )
    await worker.finished()

asyncio.run(main(*sys.argv[1:]))
"""
PLUGIN = """
import spkexplore as sx
import rescoring_helper

def rescore(raw):
    return {sign} * rescoring_helper.double(raw)

sx.register_system(sx.RescoredSystem("on-cluster", "gmm-ubm", rescore))
"""
PLAN = Plan(Settings(mixtures=8))


def build_cells(systems, snrs=(5,)):
    return list(PLAN.build_cells(build_grid(["white"], snrs, systems).entries).values())


@pytest.fixture
def scheduler():
    with distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as local:
        yield local.scheduler


@pytest.fixture
def start_worker(scheduler, tmp_path):
    processes = []

    def start(name, setup=""):
        command = [sys.executable, "-c", setup + WORKER, scheduler.address, name, tmp_path]
        processes.append(process := subprocess.Popen(command, cwd=PACKAGE.parent))
        while len(scheduler.workers) < len(processes):
            assert process.poll() is None
            time.sleep(0.05)
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_sweep_survives_a_killed_worker_and_runs_user_systems(
    small_corpus, scheduler, start_worker, tmp_path, monkeypatch
):
    workers, orphaned_tasks = {name: start_worker(name) for name in ("one", "two")}, []
    runner, cells = cluster.Cluster(scheduler.address), build_cells(["ct-norm"], range(12))

    def kill_one_worker(progress):
        for worker in list(scheduler.workers.values()):
            if progress.done and worker.processing and not orphaned_tasks:
                orphaned_tasks.extend(worker.processing)
                workers[worker.name].kill()

    shelf = Shelf(small_corpus, tmp_path / "cells")
    list(run_sweep(shelf, cells, runner=runner, on_progress=kill_one_worker))
    assert orphaned_tasks and len(scheduler.workers) == 1
    assert not scheduler.worker_plugins.keys() - {"shuffle"}
    for cell, local in run_sweep(Shelf(small_corpus), cells):
        np.testing.assert_array_equal(shelf.load(cell).scores.final, local.scores.final)

    # The worker has neither the plugin nor the module beside it.
    (tmp_path / "rescoring_helper.py").write_text("def double(raw):\n    return 2 * raw\n")
    monkeypatch.setattr(sys, "path", sys.path[:])
    for sign in (1, -1):
        (tmp_path / "plugin.py").write_text(PLUGIN.format(sign=sign))
        load_plugins([tmp_path / "plugin.py"])
        ((_, result),) = run_sweep(shelf, build_cells(["on-cluster"]), runner=runner)
        raw = evaluate(small_corpus, result.condition, "gmm-ubm", PLAN.settings)["gmm-ubm"]
        np.testing.assert_allclose(result.scores.final, 2 * sign * raw.scores.raw)
    del SYSTEMS["on-cluster"]

    monkeypatch.setattr(cluster, "CODE_DIGEST", "edited")
    with pytest.raises(InputError, match="another version of spkexplore"):
        list(run_sweep(Shelf(small_corpus), cells[:1], runner=runner))


def test_worker_without_the_package_is_named(small_corpus, scheduler, start_worker):
    start_worker("bare", setup="import sys; sys.modules['spkexplore'] = None")
    runner = cluster.Cluster(scheduler.address)
    with pytest.raises(InputError, match=r"worker at tcp://127.* cannot import spkexplore.*pip"):
        list(run_sweep(Shelf(small_corpus), build_cells(["pmc"]), runner=runner))


def test_unpicklable_system_is_named(small_corpus, scheduler):
    lock = threading.Lock()
    cells = build_cells([RescoredSystem("mine", "pmc", lambda raw: lock and raw)])
    with pytest.raises(InputError, match="mine: cannot be sent to a worker"):
        list(run_sweep(Shelf(small_corpus), cells, runner=cluster.Cluster(scheduler.address)))


def test_missing_scheduler_or_workers_are_reported(small_corpus, scheduler):
    shelf, cells = Shelf(small_corpus), build_cells(["pmc"])
    with pytest.raises(InputError, match="has no workers"):
        list(run_sweep(shelf, cells, runner=cluster.Cluster(scheduler.address, 1)))
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        runner = cluster.Cluster(f"tcp://127.0.0.1:{unlistening.getsockname()[1]}", 0.2)
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            list(run_sweep(shelf, cells, runner=runner))
