"""Requests that a server runs before it takes traffic, so that no caller waits for a cold graph."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import tensorflow as tf
from tensorflow_serving.apis import model_pb2, predict_pb2, prediction_log_pb2

FILE = "assets.extra/tf_serving_warmup_requests"


def write(version: Path, signatures: Iterable[str], batches: Sequence[Sequence[tuple[str, str]]]) -> None:
    path = version / FILE
    path.parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature in signatures:
            for pairs in batches:
                columns = zip(("question", "context"), zip(*pairs, strict=True), strict=True)
                request = predict_pb2.PredictRequest(
                    model_spec=model_pb2.ModelSpec(signature_name=signature),
                    inputs={name: tf.make_tensor_proto(list(texts), tf.string) for name, texts in columns},
                )
                log = prediction_log_pb2.PredictionLog(
                    predict_log=prediction_log_pb2.PredictLog(request=request)
                )
                writer.write(log.SerializeToString())
