"""Writes an error analysis: one self-contained HTML page, and the same figures as JSON beside it.

python -m explorer.report --reader=bidaf --data_file=dev-v1.1.json --output_file=report.html
"""

from pathlib import Path
from typing import Any

from absl import flags

from data_pipeline.errors import InputError
from data_pipeline.loading import read_examples, source_files
from models import cli, evaluation, storage

FLAGS = flags.FLAGS


def define_flags() -> None:
    flags.DEFINE_string("data_file", None, "Questions with their answers: files or a glob.", required=True)
    flags.DEFINE_string("reader", None, "A bundled name or a folder. The default is bidaf.")
    flags.DEFINE_string("predictions_file", None, "JSON of {id: answer}, to analyse in place of a reader.")
    flags.DEFINE_string("output_file", None, "The page, NAME.html. NAME.json is written too.", required=True)


def render(report: dict[str, Any]) -> str:
    import jinja2

    from explorer.assets import PLOTLY, STATIC
    from explorer.figures import figures

    templates = jinja2.Environment(loader=jinja2.PackageLoader("explorer"), autoescape=True)
    styles = "".join((STATIC / name).read_text(encoding="utf-8") for name in ("base.css", "report.css"))
    return templates.get_template("report.html").render(
        report, figures=figures(report), styles=styles, plotly=PLOTLY.read_text(encoding="utf-8")
    )


def main() -> None:
    if FLAGS.reader and FLAGS.predictions_file:
        raise InputError("give --reader or --predictions_file, not both")
    if not FLAGS.output_file.lower().endswith((".html", ".htm")):
        raise InputError(f"--output_file must end in .html, not {FLAGS.output_file!r}")
    data_files = source_files(FLAGS.data_file)
    inputs = data_files + (source_files(FLAGS.predictions_file) if FLAGS.predictions_file else [])
    page = cli.output_path(FLAGS.output_file, inputs)
    numbers = cli.output_path(str(page.with_suffix(".json")), inputs)
    examples = list(read_examples(FLAGS.data_file))
    if FLAGS.predictions_file:
        predictions = evaluation.read_predictions(Path(FLAGS.predictions_file), examples)
        answers = {key: {"answer": text} for key, text in predictions.items()}
    else:
        answers = evaluation.answer_all(cli.load_reader(FLAGS.reader or "bidaf"), examples)

    from explorer.analysis import analyse

    system = Path(FLAGS.predictions_file or FLAGS.reader or "bidaf").absolute().name
    names = {"system": system, "data": ", ".join(path.name for path in data_files) or "standard input"}
    report = names | analyse(examples, answers)
    storage.write_json(numbers, report)
    with storage.atomically(page) as partial:
        partial.write_text(render(report), encoding="utf-8", errors="replace")
    print(f"Wrote {page} and {numbers}")


if __name__ == "__main__":
    define_flags()
    cli.run(main)
