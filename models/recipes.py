"""The registry of models: each one's class, and where its recipes differ from the defaults in `settings`."""

import importlib
from typing import Any, NamedTuple

from data_pipeline.errors import InputError

_BOTH_PAPERS = {
    "vector_size": 0,
    "word_features": False,
    "residual": False,
    "head_asks_question": False,
    "no_answer": False,
    "dropout": 0.2,
    "shared_dropout": False,
    "max_answer_len": 0,
    "window": 512,
    "context_cut": 300,
    "schedule": "constant",
    "warmup_steps": 0,
    "beta_2": 0.999,
    "weight_decay": 0.0,
    "clip_norm": 5.0,
    "crop": 0,
    "calibrate": False,
    "epochs": 12,
    "patience": 2,
}
_BIDAF_PAPER = _BOTH_PAPERS | {
    "word_vectors": "glove.6B.100d",
    "character_filters": 100,
    "hidden_size": 200,
    "modeling_blocks": ("lstm", "lstm"),
    "modeling_dropout": 0.5,
    "discard_cut": True,
    "question_cut": 30,
    "learning_rate": 0.001,
}
_MPCM_PAPER = _BOTH_PAPERS | {
    "word_vectors": "glove.840B.300d",
    "hidden_size": 100,
    "shared_encoder": False,
    "perspectives": 10,
    "perspective_l2": 1e-4,
    "modeling_blocks": ("lstm",),
    "modeling_dropout": 0.2,
    "head_hidden_size": 100,
    "decoder": "rescored",
    "average_decay": 0.0,
    "learning_rate": 0.002,  # the paper's 0.01 trains poorly: see docs/papers.md
}

# What `--init_from` changes: a few gentle passes in small batches.
FINE_TUNING = {
    "epochs": 8,
    "batch_size": 16,
    "learning_rate": 0.001,
    "negatives": 1.0,
    "crop": 0,
    "holdout": 0.1,
}


class Entry(NamedTuple):
    class_name: str  # in the module that has the model's name
    recipes: dict[str, dict[str, Any]]


MODELS = {
    "bidaf": Entry("BiDAF", {"tuned": {}, "paper": _BIDAF_PAPER}),
    "mpcm": Entry("MPCM", {"tuned": {}, "paper": _MPCM_PAPER}),
}


def _entry(model: str) -> Entry:
    if model not in MODELS:
        raise InputError(f"unknown model {model!r}: choose {' or '.join(MODELS)}")
    return MODELS[model]


def recipe_settings(model: str, recipe: str) -> dict[str, Any]:
    recipes = _entry(model).recipes
    if recipe not in recipes:
        raise InputError(f"unknown recipe {recipe!r}: choose {' or '.join(recipes)}")
    return dict(recipes[recipe])


def model_class(model: str) -> Any:
    class_name = _entry(model).class_name
    return getattr(importlib.import_module(f"models.{model}"), class_name)
