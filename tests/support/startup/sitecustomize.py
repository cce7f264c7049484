"""The tests start Python hundreds of times, and a short run spends a third of its time looking
for garbage among the modules that it imports. ./run-tests puts this folder on PYTHONPATH."""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
