import json

from tests.helpers import ROOT, python


def test_the_quickstart_runs(tmp_path):
    notebook = json.loads((ROOT / "examples" / "quickstart.ipynb").read_text(encoding="utf-8"))
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    script = "\n".join(
        "".join(cell["source"]) for cell in cells if "install" not in cell["metadata"].get("tags", ())
    )
    result = python("-c", script, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "Trainable params" in result.stdout and "val_loss" in result.stdout
    assert result.stdout.count("'answer': 'Henry Winstanley'") >= 2
    assert result.stdout.splitlines()[-1].startswith("{'answer':")
