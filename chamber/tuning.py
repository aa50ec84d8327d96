"""Settings that make a command's process quicker. They change no result."""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader


class _LazyFinder:
    """SciPy imports every part of NumPy. These slow ones are loaded only if they are used."""

    NAMES = "numpy.f2py", "numpy.testing"

    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self.NAMES else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


def tune_for_batch() -> None:
    """Set this process up for long work with no deadlines. Call it before the large imports."""
    # By default, the libraries' objects are searched for garbage over and over, and again at exit.
    gc.set_threshold(500_000, 2)
    atexit.register(gc.freeze)
    # Once it has freed a block of this size, glibc reuses the memory of smaller ones. Until then it
    # asks the system for each large array anew: see M_MMAP_THRESHOLD in mallopt(3).
    bytes(30 * 2**20)
    sys.meta_path.insert(0, _LazyFinder())


def skip_matplotlib_docs() -> None:
    """As it is imported, it writes lists of keywords for `help`, in a quarter of its time."""
    from matplotlib import artist

    artist.kwdoc = lambda artist: ""
