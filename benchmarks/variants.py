"""Every experiment of the two papers, as changes to a paper recipe, with the figures that its paper gives."""

from typing import Any, NamedTuple

from models.settings import Architecture


class Experiment(NamedTuple):
    model: str
    table: str
    settings: dict[str, Any]
    paper: tuple[float, float] | None = None  # F1 and exact match
    weights_of: str | None = None  # if given, nothing is trained: that experiment's reader gets the settings


# The equal budgets. The papers' tables have no epochs for BiDAF, which runs at a third of its hidden size.
BUDGETS: dict[str, dict[str, Any]] = {
    "bidaf": {"epochs": 1, "hidden_size": 64, "average_decay": 0.0},
    "mpcm": {"epochs": 2},
}

# Each rung of BiDAF's table 1 adds to the one before it.
_BASELINE = {
    "encoder_blocks": ("gru",),
    "attention": "dot",
    "modeling_blocks": ("dense",),
    "modeling_dropout": 0.2,
    "decoder": "independent",
    "character_filters": 0,
}
_LSTM = _BASELINE | {"encoder_blocks": ("lstm",)}
_ATTENTION = _LSTM | {"attention": "bidirectional"}
_MODELING = _ATTENTION | {"modeling_blocks": ("lstm", "lstm")}


def _short(model: str, table: str, paper: tuple[float, float] | None = None, **settings: Any) -> Experiment:
    return Experiment(model, table, BUDGETS[model] | settings, paper)


def _decoded(model: str, paper: tuple[float, float] | None = None, **settings: Any) -> Experiment:
    return Experiment(model, "Decoders", settings, paper, weights_of=f"{model}-full")


EXPERIMENTS = {
    "bidaf-paper": Experiment("bidaf", "To convergence", {}, (76.2, 66.2)),
    "mpcm-paper": Experiment("mpcm", "To convergence", {}, (57.3, 44.74)),
    "bidaf-baseline": _short("bidaf", "BiDAF's ladder", (40.08, 29.13), **_BASELINE),
    "bidaf-lstm": _short("bidaf", "BiDAF's ladder", (41.7, 31.02), **_LSTM),
    "bidaf-attention": _short("bidaf", "BiDAF's ladder", (46.27, 34.07), **_ATTENTION),
    "bidaf-modeling": _short("bidaf", "BiDAF's ladder", (68.0, 53.44), **_MODELING),
    "bidaf-full": _short("bidaf", "BiDAF's ladder", (70.39, 55.44)),
    "bidaf-chunks": _short("bidaf", "BiDAF's discarded ideas", head="chunks"),
    "bidaf-end-lstm": _short("bidaf", "BiDAF's discarded ideas", end_lstm=True),
    "bidaf-attention-to-output": _short("bidaf", "BiDAF's discarded ideas", head_sees_attention=True),
    # Half as wide again, as the paper's 300 is to its 200.
    "bidaf-wider": _short("bidaf", "BiDAF's discarded ideas", hidden_size=96),
    **{
        f"bidaf-vectors-{size}": _short(
            "bidaf", "BiDAF's discarded ideas", word_vectors=Architecture.word_vectors, vector_size=size
        )
        for size in (100, 200)
    },
    "mpcm-full": _short("mpcm", "MPCM's ablations", (60.04, 45.21)),
    "mpcm-no-full-matching": _short("mpcm", "MPCM's ablations", (54.46, 39.89), matchings=("max", "mean")),
    "mpcm-no-max-matching": _short("mpcm", "MPCM's ablations", (54.34, 39.45), matchings=("full", "mean")),
    "mpcm-no-mean-matching": _short("mpcm", "MPCM's ablations", (56.7, 43.02), matchings=("full", "max")),
    "mpcm-no-relevancy-filter": _short("mpcm", "MPCM's ablations", relevancy_filter=False),
    "mpcm-no-l2": _short("mpcm", "MPCM's ablations", perspective_l2=0.0),
    "mpcm-stated-rate": _short("mpcm", "MPCM's ablations", learning_rate=0.01),
    "mpcm-cut-100": _short("mpcm", "MPCM's context cut", (1.837, 0.4669), context_cut=100),
    "mpcm-cut-300": Experiment("mpcm", "MPCM's context cut", {}, (57.31, 41.48), weights_of="mpcm-full"),
    "mpcm-cut-500": _short("mpcm", "MPCM's context cut", (53.39, 38.87), context_cut=500),
    "mpcm-characters": _short("mpcm", "MPCM's future work", character_filters=100),
    "mpcm-50-perspectives": _short("mpcm", "MPCM's future work", perspectives=50),
    "mpcm-tags": _short("mpcm", "MPCM's future work", head="tags"),
    **{
        f"mpcm-seed-{seed}": _short("mpcm", "Noise: mpcm-full with other seeds", seed=seed) for seed in (1, 2)
    },
    "bidaf-independent": _decoded("bidaf", decoder="independent"),
    "mpcm-no-enforcement": _decoded("mpcm", (55.67, 40.15), decoder="independent"),
    "mpcm-enforcement-only": _decoded("mpcm", decoder="enforced"),
    "mpcm-best-span": _decoded("mpcm", decoder="best"),
    "mpcm-length-penalty": _decoded("mpcm", decoder="best", length_penalty=0.2),
}
