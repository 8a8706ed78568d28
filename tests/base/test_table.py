import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stream_gp._base.table import Table

STEPS = st.tuples(st.sampled_from(["set", "delete", "store"]), st.integers(0, 4), st.integers(0, 9))


@given(st.lists(STEPS, max_size=40))
def test_storing_the_changes_keeps_a_copy_equal_and_of_the_same_size(steps):
    table, stored = Table(), {}
    for action, key, length in [*steps, ("store", 0, 0)]:
        if action == "set":
            table[key] = np.zeros(length)
        elif action == "delete":
            table.pop(key, None)
        else:
            for changed in table.take_changes():
                if changed in table:
                    stored[changed] = table[changed]
                else:
                    del stored[changed]  # so it is never told to delete what it does not have
            assert table.unsaved_bytes == 0
    copy = Table()
    copy.update(stored)
    assert [(key, id(value)) for key, value in table.items()] == [
        (key, id(value)) for key, value in copy.items()
    ]
    assert table.nbytes == copy.nbytes
