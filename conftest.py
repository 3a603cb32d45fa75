"""Set-up for the tests and the doctests."""

import hashlib
import os
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, settings

# numba's cache misses an edit to a helper in another file, so key it by all kernel sources.
_sources = sorted(Path(__file__).parent.glob("src/naively/**/*.py"))
_kernels = b"".join(
    text for path in _sources if b"numba" in (text := path.read_bytes()) or b"compute.jit" in text
)
_cache = Path(tempfile.gettempdir(), f"naively-kernels-{hashlib.sha256(_kernels).hexdigest()[:12]}")
os.environ.setdefault("NUMBA_CACHE_DIR", str(_cache))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
