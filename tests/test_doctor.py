"""The `doctor` command."""

import json

import pytest

from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.doctor import trial_grades
from programs import run


@pytest.fixture
def no_engine(tmp_path):
    return {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}


@pytest.mark.sandbox
def test_one_working_sandbox_is_enough(no_engine):
    done = run("doctor", "--json", env=no_engine)
    sandboxes = json.loads(done.stdout)["sandboxes"]
    assert (done.returncode, sandboxes["namespace"]["ok"], sandboxes["docker"]["ok"]) == (
        0,
        True,
        False,
    )
    assert sandboxes["namespace"]["runtimes"]["python3"]["version"].startswith("3.")
    services = sandboxes["namespace"]["services"]
    assert set(services) == {"PostgreSQL", "MariaDB", "Redis", "MongoDB", "Chromium"}
    assert all(it["program"] or "Install it" in it["advice"] for it in services.values())
    assert "DOCKER_HOST" in sandboxes["docker"]["advice"]
    assert [it["summary"] for it in json.loads(done.stdout)["grades"].values()] == [
        "An honest server got A.",
        "A poisoned skill got F.",
    ]


@pytest.mark.parametrize(
    ("fault", "summary"),
    [
        ("import re; re.match('(a+)+b', 'a' * 99)", "was still being graded after 1 s."),
        ("import os; os._exit(1)", "could not be graded."),
        ("import os; os.write(1, b'A'); os._exit(0)", "got A, where F is right."),
    ],
)
async def test_a_python_on_which_grading_goes_wrong_is_not_fine(
    tmp_path, monkeypatch, fault, summary
):
    (tmp_path / "sitecustomize.py").write_text(fault)
    if "still" in summary:
        monkeypatch.setattr(trial_grades, "SECONDS", 1)
    settings = Settings.from_env({"PYTHONPATH": str(tmp_path)})
    trial = await trial_grades.grade_trial_skill(settings)
    assert (trial.ok, trial.summary) == (False, f"A poisoned skill {summary}")


@pytest.mark.docker
def test_docker_needs_no_runtime_on_the_host(tmp_path):
    done = run("doctor", "--build-image", env={"PATH": str(tmp_path)}, timeout=900)
    assert done.returncode == 0, done.stdout
    assert "docker sandbox: works" in done.stdout and "Runtimes: node " in done.stdout
    assert "Services: PostgreSQL, MariaDB, Redis\n" in done.stdout


def test_with_none_it_says_how_to_get_each(no_engine, tmp_path):
    done = run("doctor", env=no_engine | {"PATH": str(tmp_path)})
    assert done.returncode == 3
    assert "apt-get install bubblewrap" in done.stdout and "No sandbox works" in done.stdout


def test_it_lists_the_programs_that_images_need(no_engine, tmp_path):
    (tmp_path / "umoci").touch(0o755)
    said = run("doctor", env=no_engine | {"PATH": str(tmp_path)}).stdout
    assert "To fetch repositories and images: umoci\n" in said
    assert "No skopeo. Container images need it. Install with `sudo apt-get install" in said
