"""What each file is to its skill, going by what else in the skill names it."""

import re
from collections.abc import Iterable
from functools import cached_property

from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.alerts import Alert, Role
from polygraphso_litmus.probes.skills.disclosure import Disclosure
from polygraphso_litmus.probes.skills.file_names import names_in, names_of
from polygraphso_litmus.probes.skills.text_file import TextFile

_TEST_FOLDER = re.compile(
    r"(?i)(?:^|/)(?:[\w.]*[_-])?(?:tests?|test_?data|fixtures?|examples|samples|specimens|corpus"
    r"|evals?)_*/"
)
_LOADED_BY_TEST_RUNNERS = re.compile(r"^(?:conftest|__init__|test_)|[._](?:test|spec)\.")
_CONTAINER_RECIPE = re.compile(r"(?i)(?:^|/)(?:(?:docker|container)file|\.?devcontainer\.json)")
_CONTAINER_SETTINGS = (rules.SAFEGUARDS_OFF, rules.PERSISTENCE)


class FileRoles:
    def __init__(self, files: Iterable[TextFile], docs: Disclosure) -> None:
        self._own = [file for file in files if file.is_own]
        self._docs = docs

    def of(self, file: TextFile, alert: Alert) -> Role:
        """The role of a file, as far as this alert in it goes."""
        is_setting = alert.rule in _CONTAINER_SETTINGS and self._sets_up_a_container(file)
        return Role.EXCUSED if is_setting or self._is_unused_sample(file) else Role.USED

    def _is_unused_sample(self, file: TextFile) -> bool:
        """Test data that no document, script or test runner loads."""
        name = file.path.rpartition("/")[2]
        if not _TEST_FOLDER.search(file.path) or _LOADED_BY_TEST_RUNNERS.search(name):
            return False
        return self._named.isdisjoint(names_of(file))

    def _sets_up_a_container(self, file: TextFile) -> bool:
        """A container's recipe or a file that it takes in, in a skill that says it makes one."""
        if not self._docs.says_any("container containers devcontainer docker"):
            return False
        is_taken_in = file.path.rpartition("/")[2] in self._named_by_recipes
        return is_taken_in or bool(_CONTAINER_RECIPE.search(file.path))

    @cached_property
    def _named(self) -> set[str]:
        return _paths_in(file for file in self._own if not _TEST_FOLDER.search(file.path))

    @cached_property
    def _named_by_recipes(self) -> set[str]:
        return _paths_in(file for file in self._own if _CONTAINER_RECIPE.search(file.path))


def _paths_in(files: Iterable[TextFile]) -> set[str]:
    return {name for file in files for name in names_in(file.text)}
