"""`batch` as a user runs it: real sandboxes, real kills, and a real Dask cluster on loopback."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from programs import BIN, ROOT, run

pytestmark = pytest.mark.sandbox
BATCH = ("batch", "targets.txt", "--out", "index")


@pytest.fixture
def start(tmp_path):
    """Starts a program in the background, and kills what is left of it after the test."""
    with ExitStack() as cleanup:

        def start(program, *arguments, env=None):
            process = subprocess.Popen(
                [BIN / program, *arguments],
                cwd=tmp_path,
                env=os.environ | (env or {}),
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            return process

        yield start


def write_targets(folder, **modes):
    for name in modes:
        shutil.copy(ROOT / "tests/support/fleet_server.py", folder / f"{name}.py")
    lines = [f"{name}.py --server-env MODE={mode}\n" for name, mode in modes.items()]
    (folder / "targets.txt").write_text("".join(lines))


def until(condition):
    for _ in range(2400):
        with suppress(psutil.NoSuchProcess):
            if found := condition():
                return found
        time.sleep(0.05)
    raise AssertionError("It never happened.")


def bundles(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "index").glob("*.json")}


def grading(process, name):
    """The descendants of a batch or a worker, once the named server is among them."""
    family = psutil.Process(process.pid).children(recursive=True)
    words = (word for member in family for word in member.cmdline())
    return family if any(word.endswith(name) for word in words) else None


def all_gone(family):
    def is_gone(member):
        with suppress(psutil.NoSuchProcess):
            return member.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(is_gone, family))


def test_a_mixed_list_becomes_an_index_and_a_table(tmp_path):
    write_targets(tmp_path, good="", bad="poisoned", dead="broken")
    with (tmp_path / "targets.txt").open("a") as targets:
        targets.write("nonsense\n")
    done = run(*BATCH, cwd=tmp_path)
    rows = [line.split()[:2] for line in done.stdout.splitlines()[1:5]]
    assert rows == [["A", "good.py"], ["F", "bad.py"], ["-", "dead.py"], ["-", "nonsense"]]
    assert "| the clock has no hands" in done.stdout
    assert "nonsense (line 4): 'nonsense' is not a server ref." in done.stdout
    assert "1 A, 1 F, 2 not graded." in done.stdout
    assert "[4/4]" in done.stderr
    assert done.returncode == 1

    listed = run("list", "--index", "index", "--json", cwd=tmp_path)
    assert (json.loads(listed.stdout)["total"], listed.stderr) == (2, "")

    write_targets(tmp_path, good="", dead="broken")
    again = run(*BATCH, "--json", "--regrade", cwd=tmp_path)
    good, dead = json.loads(again.stdout)
    assert (good["grade"], good["resumed"], again.returncode) == ("A", False, 3)
    assert "the clock has no hands" in dead["error"]["detail"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_silent_target_stalls_nothing_and_a_killed_batch_resumes(tmp_path, start, how):
    write_targets(tmp_path, stuck="silent", one="", two="")
    batch = start("polygraphso-litmus", *BATCH, "--jobs", "2", "--start-timeout", "500")
    until(lambda: len(bundles(tmp_path)) == 2)
    family = until(lambda: grading(batch, "stuck.py"))
    batch.send_signal(how)
    until(lambda: batch.poll() is not None and all_gone(family))
    finished = bundles(tmp_path)

    stuck = tmp_path / "stuck.py"
    stuck.write_text(stuck.read_text().replace("600", "0"))
    done = run(*BATCH, "--json", cwd=tmp_path)
    outcomes = [(row["grade"], row["resumed"]) for row in json.loads(done.stdout)]
    assert (outcomes, done.returncode) == ([("A", False), ("A", True), ("A", True)], 0)
    assert finished.items() < bundles(tmp_path).items()


def no_sandbox(folder):
    return {"PATH": str(folder), "DOCKER_HOST": f"unix://{folder}/absent"}


def test_without_a_sandbox_nothing_runs(tmp_path):
    write_targets(tmp_path, good="")
    done = run(*BATCH, cwd=tmp_path, env=no_sandbox(tmp_path))
    assert (done.returncode, bundles(tmp_path)) == (2, {})
    assert "a batch runs nothing without one" in done.stderr


def start_cluster(start, folder, *environments):
    """The scheduler's address, the scheduler, and a one-thread worker for each environment."""
    from distributed import Client

    quiet = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    cluster = ("--scheduler-file", "scheduler.json", *quiet)
    scheduler = start("dask", "scheduler", "--port", "0", *cluster)
    worker = ("dask", "worker", "--nthreads", "1", "--no-nanny", *cluster)
    workers = [start(*worker, env=env) for env in environments]
    with Client(scheduler_file=folder / "scheduler.json", timeout=120) as client:
        client.wait_for_workers(len(workers), timeout=120)
        return client.scheduler.address, scheduler, workers


def test_a_cluster_outlives_a_killed_worker(tmp_path, start):
    write_targets(tmp_path, one="slow", two="slow", three="poisoned")
    names = [{"LITMUS_CLIENT_NAME": name} for name in ("doomed", "survivor")]
    address, _, (doomed, _) = start_cluster(start, tmp_path, *names)

    arguments = (*BATCH, "--json", "--scheduler", address)
    batch = start("polygraphso-litmus", *arguments, env={"LITMUS_CLIENT_NAME": "caller"})
    family = until(lambda: grading(doomed, ("one.py", "two.py")))
    doomed.kill()
    rows = json.loads(batch.communicate(timeout=300)[0])

    assert ([row["grade"] for row in rows], batch.returncode) == (["A", "A", "F"], 1)
    stored = [json.loads((tmp_path / row["bundle"]).read_text()) for row in rows]
    assert {bundle["harness"]["presentedClientInfo"]["name"] for bundle in stored} == {"survivor"}
    until(lambda: all_gone(family))


def test_an_unfit_worker_passes_jobs_on_and_a_lost_scheduler_loses_nothing(tmp_path, start):
    write_targets(tmp_path, one="", two="")
    address, scheduler, (_, fit) = start_cluster(start, tmp_path, no_sandbox(tmp_path), {})
    assert run(*BATCH, "--scheduler", address, cwd=tmp_path).returncode == 0
    finished = bundles(tmp_path)

    write_targets(tmp_path, one="", two="", stuck="silent")
    batch = start("polygraphso-litmus", *BATCH, "--scheduler", address, "--start-timeout", "500")
    until(lambda: grading(fit, "stuck.py"))
    scheduler.kill()
    assert (batch.wait(timeout=300), len(finished), bundles(tmp_path)) == (3, 2, finished)


def test_a_bad_scheduler_address_is_wrong_usage(tmp_path):
    write_targets(tmp_path, good="")
    done = run(*BATCH, "--scheduler", "dask://cluster.invalid", cwd=tmp_path)
    assert (done.returncode, done.stderr.splitlines()[1:]) == (2, ["Write it as tcp://HOST:PORT."])
