import asyncio
import shutil
from pathlib import Path

import pytest

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.probes.staging.cache import Contents, Recipe, StageCache
from polygraphso_litmus.probes.staging.interface import Dependency, Hint
from polygraphso_litmus.probes.staging.registry_hosts import read_hosts
from polygraphso_litmus.probes.staging.starts import Start

SAMPLES = Path(__file__).parents[4] / "tests" / "samples"
RECIPE = Recipe(
    subject="pypi/notes", version="1.0", runtime="python 3.11.7", inputs="a", source="b"
)


async def fill(draft):
    (draft.files / "file").write_text("whole")
    return Contents(version="1.0", hints=[Hint("build", "a lone surrogate: \ud800")])


def make(cache, fill=fill):
    return cache.find_or_make(RECIPE, fill, lambda: None)


@pytest.fixture
def cache(tmp_path):
    return StageCache(tmp_path)


async def test_tasks_that_want_one_stage_make_it_once(cache):
    drafts = []

    async def counted(draft):
        drafts.append(draft)
        await asyncio.sleep(0)
        return await fill(draft)

    stages = await asyncio.gather(*(make(cache, counted) for _ in range(4)))

    assert len(drafts) == 1
    assert {(stage.files / "file").read_text() for stage in stages} == {"whole"}


async def test_a_cancelled_run_leaves_nothing_and_the_waiting_one_takes_over(cache):
    started = asyncio.Event()

    async def stall(draft):
        (draft.files / "half").mkdir(mode=0)
        started.set()
        await asyncio.Event().wait()

    first = asyncio.create_task(make(cache, stall))
    await started.wait()
    second = asyncio.create_task(make(cache))
    cache.sweep()
    assert len(list(cache.folder.glob("drafts/*"))) == 1
    first.cancel()

    assert [path.name for path in (await second).files.iterdir()] == ["file"]
    assert not list(cache.folder.glob("drafts/*"))


async def test_making_any_stage_removes_the_drafts_of_killed_runs(cache):
    (cache.folder / "drafts" / f"other-{'0' * 20}.1").mkdir(parents=True)
    await make(cache)
    assert not list(cache.folder.glob("drafts/*"))


async def test_a_stage_in_use_is_not_discarded(cache):
    stage = await make(cache)
    assert not cache.discard(RECIPE.name)
    assert stage.files.is_dir()

    del stage
    assert cache.discard(RECIPE.name)
    assert list(cache.entries()) == []


@pytest.mark.parametrize("damage", ["", "{", '{"formatVersion": 1}', None])
async def test_a_damaged_stage_is_made_again(cache, damage):
    files = (await make(cache)).files
    shutil.rmtree(files) if damage is None else (files.parent / "stage.json").write_text(damage)

    assert cache.find(RECIPE) is None
    assert ((await make(cache)).files / "file").read_text() == "whole"


async def test_an_unusable_cache_folder_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StagingError, match="LITMUS_CACHE_DIR"):
        await make(StageCache(tmp_path / "file"))


def test_stored_formats_of_version_1_stay_readable(cache):
    folder = cache.folder / "stages" / "pypi-notes-1-0-8ea57e7a9de6d8fb15d2"
    (folder / "files").mkdir(parents=True)
    shutil.copy(SAMPLES / "stage-1.json", folder / "stage.json")

    contents = cache.find(RECIPE).contents

    assert contents.starts == [Start("function", "notes:main")]
    assert contents.dependencies == [Dependency("PyPI", "notes", "1.0")]
    assert read_hosts(SAMPLES / "registry-hosts-1.json").hosts == ["index.example.test"]
