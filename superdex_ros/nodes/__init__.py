"""The lifecycle nodes. They convert messages and own timers, nothing more."""

import os

from superdex_ros.errors import InputError, require_ros

# Noted before the slow imports, during which the launch could end.
STARTED_BY_PID = os.getppid()

# BLAS reads these when numpy is first imported. Its threads would spin on the cores that the loop needs.
for _variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(_variable, "1")

try:
    require_ros()
except InputError as _error:
    raise SystemExit(f"superdex_ros: {_error}") from None
