"""Run every benchmark, or those named: `python -m benchmarks drop_in tables`.

With `--avx2`, both naively and its peers leave AVX-512 unused, as on most laptops.
"""

import importlib
import os
import sys

NAMES = [
    "frames",
    "startup",
    "drop_in",
    "whole_jobs",
    "shapes",
    "upkeep",
    "tables",
    "large_tables",
    "scorecards",
    "tuned",
    "text",
    "short_strings",
    "few_labels",
    "corrections",
    "streams",
    "mail",
    "mail_server",
    "explain",
    "service",
    "export",
    "files",
    "cluster",
    "libraries",
]
AVX2_ONLY = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}

if __name__ == "__main__":
    names = [word for word in sys.argv[1:] if word != "--avx2"]
    if "--avx2" in sys.argv:
        os.environ |= AVX2_ONLY  # before any of these libraries is imported
    for name in names or NAMES:
        if name not in NAMES:
            sys.exit(f"There is no benchmark {name!r}. Choose from {', '.join(NAMES)}.")
        module = importlib.import_module(f"benchmarks.{name}")
        print(f"\n== {name}: {module.__doc__.splitlines()[0]}", flush=True)
        module.run()
