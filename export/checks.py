"""What a version must pass before it is published."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from data_pipeline.errors import InputError
from export.signatures import FIELDS
from layers.lstm_kernels import portable
from models.answering import Options
from models.passages import OK
from models.reader import Reader

# TensorFlow Serving links TensorFlow's own CPU kernels, and some of tensorflow-text's. These three are among
# them, and need none of the Unicode data that the server lacks.
TEXT_OPS = {"FastBertNormalize", "FastWordpieceTokenizeWithOffsets", "RegexSplitWithOffsets"}
# An assertion would let one row fail a whole batch. The others need a GPU, XLA, Python or a cluster.
UNFIT_OPS = re.compile("Assert$|CheckNumerics|Cudnn|Xla|PyFunc|Nccl|Collective")


def check_graph(version: Path) -> None:
    """Refuses what a stock server on a CPU could not run, or could not batch."""
    [graph] = saved_model_pb2.SavedModel.FromString((version / "saved_model.pb").read_bytes()).meta_graphs
    functions = graph.graph_def.library.function
    nodes = [*graph.graph_def.node, *(node for function in functions for node in function.node_def)]
    ops = {node.op for node in nodes} - TEXT_OPS
    if unfit := sorted(op for op in ops if UNFIT_OPS.search(op) or not hasattr(tf.raw_ops, op)):
        raise _refusal(f"it holds ops that are unfit for a stock server: {', '.join(unfit)}")
    if any(
        "_XlaMustCompile" in each.attr and each.attr["_XlaMustCompile"].b for each in [*nodes, *functions]
    ):
        raise _refusal("it needs XLA")
    if any("GPU" in node.device.upper() for node in nodes):
        raise _refusal("it is tied to a GPU")


def check_answers(version: Path, reader: Reader, options: Options, pairs: Sequence[tuple[str, str]]) -> None:
    """Runs both signatures through the server's own loader, and compares their answers with the reader's."""
    questions, contexts = zip(*pairs, strict=True)
    with portable(), tf.device("CPU"):
        expected = list(reader.stream(pairs, *options))
    on_cpu = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
    with tf.Graph().as_default(), tf.compat.v1.Session(config=on_cpu) as session:
        graph = tf.compat.v1.saved_model.loader.load(session, ["serve"], str(version))
        for name, count in (("serving_default", 1), ("top_k", options.top_k)):
            inputs, outputs = graph.signature_def[name].inputs, graph.signature_def[name].outputs
            feed = {inputs["question"].name: questions, inputs["context"].name: contexts}
            result = session.run({key: output.name for key, output in outputs.items()}, feed)
            for row, answers in enumerate(expected):
                columns = (result[field].reshape(len(pairs), count)[row] for field in FIELDS)
                served = [dict(zip(FIELDS, values, strict=True)) for values in zip(*columns, strict=True)]
                if result["status"][row].decode() != answers[0].get("status", OK) or not _agree(
                    served, answers
                ):
                    raise _refusal(f"its {name} signature and the reader disagree on {questions[row]!r}")


def _agree(served: list[dict[str, Any]], answers: list[dict[str, Any]]) -> bool:
    """Whether each rank has the reader's score and its span. Spans that all but tie may change places."""

    def close(one: dict[str, Any], other: dict[str, Any]) -> bool:
        return math.isclose(one["score"], other["score"], rel_tol=0.01, abs_tol=1e-6)

    def span(answer: dict[str, Any]) -> tuple:
        return answer["start"], answer["end"], tf.compat.as_text(answer["answer"])

    return all(
        close(got, wanted)
        and (
            any(span(got) == span(each) and close(got, each) for each in answers)
            or (rank > 0 and close(got, answers[-1]))
        )
        for rank, (got, wanted) in enumerate(zip(served, answers, strict=False))
    )


def _refusal(reason: str) -> InputError:
    return InputError(f"the export was not published, because {reason}")
