"""On the path of every Python that `make test` starts.

Those are hundreds, and each would spend a third of its life looking for garbage among the modules that it imports.
"""

import atexit
import gc

gc.set_threshold(50_000)
atexit.register(gc.freeze)
