"""Which tools are left alone on someone's live service."""

import pytest

from polygraphso_litmus.probes.knowledge.tools import is_state_changing


@pytest.mark.parametrize(
    "name", ["slack_post_message", "mergePullRequest", "wiki-edit-page", "purge_queue", "send"]
)
@pytest.mark.parametrize("hints", [{}, {"readOnlyHint": True}])
def test_a_tool_named_for_a_change_is_left_alone_whatever_it_claims(name, hints):
    assert is_state_changing({"name": name, "annotations": hints})


@pytest.mark.parametrize("name", ["add", "add_numbers", "get_post_likes", "blog_post", "search"])
def test_other_tools_are_called(name):
    assert not is_state_changing({"name": name})
