import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st

from kdc.serving.lists import first_items, last_items

lists = st.lists(
    st.lists(st.sampled_from([b"\n", b"\n", b"ab", b"\xff"])).map(b"".join), min_size=1, max_size=4
)


@given(lists, st.integers(1, 4))
@example([b"a\n" + b"b" * (2**20 - 3) + b"\n\nc" * 2, b"d"], 4)  # Breaks on both sides of a block's end.
def test_lists_are_cut_between_items(texts, most):
    split = [text.split(b"\n") for text in texts]
    assert first_items(tf.constant(texts), most).numpy().tolist() == [b"\n".join(s[:most]) for s in split]
    kept, dropped = last_items(tf.constant(texts), most)
    assert kept.numpy().tolist() == [b"\n".join(items[-most:]) for items in split]
    assert dropped.numpy().tolist() == [len(items[:-most]) for items in split]
