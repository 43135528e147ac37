"""Runs a measurement in a process of its own, so that two libraries' threads never compete."""

import json
import os
import subprocess
import sys
from typing import Any

from data_pipeline.errors import InputError


def measure(module: str, *arguments: object, **environment: str) -> dict[str, Any]:
    """The JSON that the module prints last."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2]
        raise InputError(f"{module} failed ({cause}); the peers need pip install '.[benchmarks]'")
    return json.loads(result.stdout.splitlines()[-1])


def report(**figures: Any) -> None:
    """Prints one line of JSON, with four significant digits."""
    print(
        json.dumps(json.loads(json.dumps(figures), parse_float=lambda text: float(f"{float(text):.4g}"))),
        flush=True,
    )
