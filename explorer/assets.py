"""Where the pages' files are."""

import importlib.resources
from pathlib import Path

STATIC = Path(__file__).parent / "static"
PLOTLY = Path(str(importlib.resources.files("plotly") / "package_data" / "plotly.min.js"))
