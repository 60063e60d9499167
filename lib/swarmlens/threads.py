"""Training that gives one result for one seed, however many cores there are."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def one_thread() -> Iterator[None]:
    """Torch's thread count changes how sums are rounded, and training magnifies the difference."""
    with ExitStack() as undo:
        if torch := sys.modules.get("torch"):  # work that needs no torch does not import it
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
