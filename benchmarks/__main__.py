"""Run every benchmark, or those named: `python -m benchmarks drop_in tables`."""

import importlib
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

if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        if name not in NAMES:
            sys.exit(f"There is no benchmark {name!r}. Choose from {', '.join(NAMES)}.")
        module = importlib.import_module(f"benchmarks.{name}")
        print(f"\n== {name}: {module.__doc__.splitlines()[0]}", flush=True)
        module.run()
