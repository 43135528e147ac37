"""Runs under an older TensorFlow: `python replay.py docs/serving.md VERSION...`.

It loads each version with the session loader and feeds it its warm-up requests. The first version also gets
the requests that the page documents.
"""

import json
import re
import sys
from pathlib import Path

import tensorflow as tf
import tensorflow_text  # noqa: F401 (registers its ops)
from tensorflow_serving.apis import prediction_log_pb2


def from_grpc(request):
    return request.model_spec.signature_name, {
        name: tf.make_ndarray(value) for name, value in request.inputs.items()
    }


def documented(page):
    for body in map(json.loads, re.findall(r"-d '(\{.*?\})'", page, re.S)):
        yield (
            body.get("signature_name"),
            {name: [row[name] for row in body["instances"]] for name in body["instances"][0]},
        )
    [code] = [block for block in re.findall(r"```python\n(.*?)```", page, re.S) if "grpc" in block]
    names = {}
    exec(code.partition("with grpc.")[0], names)  # all but the lines that send it
    yield from_grpc(names["request"])


def run(version, requests):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        signatures = tf.compat.v1.saved_model.loader.load(session, ["serve"], version).signature_def
        for name, inputs in requests:
            signature = signatures[name or "serving_default"]
            feed = {signature.inputs[key].name: value for key, value in inputs.items()}
            yield session.run({key: output.name for key, output in signature.outputs.items()}, feed)


if __name__ == "__main__":
    page, *versions = sys.argv[1:]
    report = {"tensorflow": tf.__version__, "warm_up": []}
    for version in versions:
        records = tf.data.TFRecordDataset(
            f"{version}/assets.extra/tf_serving_warmup_requests"
        ).as_numpy_iterator()
        requests = [
            from_grpc(prediction_log_pb2.PredictionLog.FromString(each).predict_log.request)
            for each in records
        ]
        report["warm_up"].append([result["status"][0] for result in run(version, requests)])
    requests = list(documented(Path(page).read_text(encoding="utf-8")))
    report["documented"] = [result["answer"].flat[0] for result in run(versions[0], requests)]
    print(json.dumps(report, default=bytes.decode))
