import pytest

from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.knowledge.results import found_nothing


@pytest.mark.parametrize(("result", "is_empty"), [([], True), (["A title"], False)])
def test_an_empty_list_in_structured_form_is_nothing_found(result, is_empty):
    body = {"content": [], "structuredContent": {"result": result}}
    assert found_nothing(Exchange("valid", outcome="result", body=body)) is is_empty
