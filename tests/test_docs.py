import dataclasses
import re

import pytest

from models.job import make_job
from models.recipes import FINE_TUNING
from tests.helpers import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/pretrained/*.md")]


def shown(value):
    return (
        ",".join(value)
        if isinstance(value, tuple)
        else f"{value:g}"
        if isinstance(value, float)
        else str(value)
    )


@pytest.mark.parametrize(
    ("model", "recipe", "column"), [("bidaf", "tuned", 2), ("bidaf", "paper", 3), ("mpcm", "paper", 4)]
)
def test_the_settings_page_has_every_value(model, recipe, column):
    lines = (ROOT / "docs/settings.md").read_text(encoding="utf-8").splitlines()
    rows = {
        cells[0].strip("`"): cells
        for line in lines
        if (cells := [each.strip() for each in line.split("|")[1:-1]])
    }
    job = make_job(model, recipe, None, {})
    for name, value in (dataclasses.asdict(job.architecture) | dataclasses.asdict(job.training)).items():
        assert (rows[name][column] or rows[name][2]).partition(";")[0].lower() == shown(value).lower(), name
    assert all(rows[name][5] == shown(value) for name, value in FINE_TUNING.items())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
