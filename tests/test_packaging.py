import shutil
import zipfile

from tests.helpers import ROOT, TRAIN, output_of, python


def test_the_wheel_trains_and_answers_away_from_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__")
    )
    built = python("-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, source)
    assert built.returncode == 0, built.stderr
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    packages = {"data_pipeline", "explorer", "export", "layers", "models"}
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == packages
    wanted = {
        path.relative_to(source) for name in packages for path in (source / name).rglob("*") if path.is_file()
    }
    assert wanted <= {path.relative_to(site) for path in site.rglob("*")}
    shutil.rmtree(source)

    away = {"cwd": tmp_path, "env": {"PYTHONPATH": str(site)}}
    trained = python(
        "-m", "models.train", "--init_from=mpcm", f"--train_file={TRAIN}", "--max_steps=2", **away
    )
    assert trained.returncode == 0, trained.stderr
    asked = (
        "--reader=runs/mpcm-fine-tuned",
        "--question=When was it built?",
        "--context=It was built in 1843.",
    )
    assert output_of("-m", "models.predict", *asked, **away)[0]["answer"] == "1843"
