import json
import os
import subprocess
from pathlib import Path

import pytest
import tensorflow as tf
from tensorflow.python.saved_model import loader_impl

import models
from data_pipeline.errors import InputError
from export import checks, signatures
from export.publishing import publish
from export.versions import add_version
from models.span_model import precision
from tests.helpers import ROOT, output_of

PAIR = ("When was it built?", "It was built in 1843.")


def test_versions_count_up_and_appear_only_when_whole(tmp_path):
    def write(draft):
        draft.mkdir()
        (draft / "saved_model.pb").touch()
        seen.append(sorted(path.name for path in tmp_path.iterdir() if not path.name.startswith(".")))

    seen = []
    assert [add_version(tmp_path, write).name for _ in range(2)] == ["1", "2"]
    (tmp_path / "2").rename(tmp_path / "10")
    assert add_version(tmp_path, write).name == "11" and seen == [[], ["1"], ["1", "10"]]


def test_an_export_that_disagrees_with_its_reader_is_not_published(reader, tmp_path, monkeypatch):
    save = signatures.save
    monkeypatch.setattr(signatures, "save", lambda _, *rest: save(models.load("mpcm").model, *rest))
    with pytest.raises(InputError, match="and the reader disagree"):
        publish(reader, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: tf.debugging.Assert(x[0] == "", [x]) and x, "Assert"),
        (lambda x: __import__("tensorflow_text").case_fold_utf8(x), "CaseFoldUTF8"),
        (lambda x: tf.py_function(len, [x], tf.int32), "PyFunc"),
        (lambda x: tf.function(tf.square, jit_compile=True)(tf.size(x)), "XLA"),
    ],
)
def test_a_graph_unfit_for_the_server_is_refused(function, message, tmp_path):
    signature = tf.function(function, input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    tf.saved_model.save(tf.Module(), str(tmp_path), signature)
    with pytest.raises(InputError, match=message):
        checks.check_graph(tmp_path)


def test_tensorflow_and_tensorflow_text_are_all_that_an_export_needs(exported, reader, tmp_path):
    [served] = output_of(
        ROOT / "examples/ask_export.py", exported, *PAIR, cwd=tmp_path, env={"PYTHONPATH": ""}
    )
    assert served == pytest.approx(reader(*PAIR) | {"status": "ok"})


@pytest.fixture(scope="module")
def paper_exports(vectors, tmp_path_factory):
    """Both paper recipes in mixed precision, exported while a GPU seems to be there."""
    with precision("mixed_bfloat16"):
        readers = [models.Reader(kind(vectors, "paper")) for kind in (models.BiDAF, models.MPCM)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tf.config, "list_logical_devices", lambda kind: ["a GPU"])
        return [publish(reader, tmp_path_factory.mktemp("paper")) for reader in readers]


def test_a_visible_gpu_leaves_no_cudnn_in_an_export(paper_exports):
    assert not any(b"Cudnn" in (version / "saved_model.pb").read_bytes() for version in paper_exports)


def test_an_export_loads_without_a_warning(exported, paper_exports, caplog):
    for version in (exported, *paper_exports):
        tf.saved_model.load(str(version))
    assert [record.getMessage() for record in caplog.records if record.levelname == "WARNING"] == []


def test_an_export_computes_in_float32(paper_exports):
    [graph] = loader_impl.parse_saved_model(str(paper_exports[0])).meta_graphs
    nodes = [node for function in graph.graph_def.library.function for node in function.node_def]
    assert {node.attr["T"].type for node in nodes if "MatMul" in node.op} == {tf.float32.as_datatype_enum}


@pytest.mark.skipif("SPANZOO_OLD_PYTHON" not in os.environ, reason="SPANZOO_OLD_PYTHON is not set")
def test_an_older_runtime_replays_the_warm_up_and_the_documented_requests(exported, paper_exports):
    script, page = Path(__file__).with_name("replay.py"), ROOT / "docs" / "serving.md"
    command = [os.environ["SPANZOO_OLD_PYTHON"], script, page, exported, *paper_exports]
    result = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stderr
    replayed = json.loads(result.stdout)
    assert replayed["tensorflow"].startswith("2.19.")
    assert replayed["warm_up"] == [["ok"] * 4] * 3
    assert replayed["documented"] == ["Ada", "1843", "Ada"]
