"""Hypothesis strategies for any JSON that a peer could send, and for damaged documents."""

from hypothesis import strategies as st

any_text = st.text(st.characters() | st.characters(categories=["Cs"]), max_size=12)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | any_text


def json_values(keys=any_text, leaves=scalars):
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
        max_leaves=15,
    )


@st.composite
def damaged(draw, document):
    """The document with one member, at any depth, replaced by any other value."""
    if not document or not isinstance(document, dict | list) or draw(st.integers(0, 5)) == 5:
        return draw(json_values())
    key = draw(
        st.sampled_from(sorted(document) if isinstance(document, dict) else range(len(document)))
    )
    copy = document.copy()
    copy[key] = draw(damaged(document[key]))
    return copy
