"""Asks an export one question, without spanzoo: `python ask_export.py VERSION_FOLDER QUESTION CONTEXT`."""

import json
import os
import sys

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import tensorflow as tf
import tensorflow_text  # noqa: F401 (registers the tokenizer's ops)

folder, question, context = sys.argv[1:]
model = tf.saved_model.load(folder)
result = model.signatures["serving_default"](question=tf.constant([question]), context=tf.constant([context]))
answer = {name: value.numpy().tolist()[0] for name, value in sorted(result.items())}
print(json.dumps(answer, default=bytes.decode, ensure_ascii=False))
