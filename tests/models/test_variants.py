"""Each setting that a paper tried or proposed changes what it says it does, and works from end to end."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import layers
import models
from benchmarks.variants import BUDGETS, EXPERIMENTS
from data_pipeline.alignment import Summary, align
from data_pipeline.loading import read_examples
from export.publishing import publish
from models.job import make_job
from models.span_model import corpus_for
from models.training import train
from tests.helpers import DEV
from tests.layers.helpers import randomize
from tests.models.test_models import CONTEXT, QUESTION, encode, small


def paper(name, vectors, **settings):
    model = small(name, "paper", vectors, **settings)
    randomize(model)
    return model


def seen(model, context=CONTEXT):
    return model(encode(model, (QUESTION, context)), explain=True)


def reach(model, side):
    """The paths of the weights on which the start logits, or the end logits, depend."""
    with tf.GradientTape() as tape:
        logits = seen(model)["logits"][:, side]
    pairs = zip(model.trainable_weights, tape.gradient(logits, model.trainable_weights), strict=True)
    return " ".join(
        w.path for w, gradient in pairs if gradient is not None and np.any(tf.convert_to_tensor(gradient))
    )


def test_the_baseline_is_a_gru_dot_products_and_a_dense_layer(vectors):
    settings = EXPERIMENTS["bidaf-baseline"].settings
    model = paper("BiDAF", vectors, **{k: v for k, v in settings.items() if k not in BUDGETS["bidaf"]})
    context, question, *masks = model.embed(encode(model, (QUESTION, CONTEXT)), False)
    c, q = (
        model.encoder.blocks[0].both(x, mask=mask)[0][0]
        for x, mask in zip((context, question), masks, strict=True)
    )
    attended = tf.nn.softmax(c @ tf.transpose(q)) @ q
    wanted = model.modeling.blocks[0](tf.concat([c, attended], 1)) @ tf.transpose(model.head.kernel)
    np.testing.assert_allclose(seen(model)["logits"][0], tf.transpose(wanted), rtol=1e-4, atol=1e-4)
    assert "lstm" not in reach(model, 0) and isinstance(model.decoder, layers.IndependentSpan)


def test_the_third_lstm_serves_only_the_end(vectors):
    model = paper("BiDAF", vectors, end_lstm=True)
    assert "end_modeling" in reach(model, 1) and "end_modeling" not in reach(model, 0)


@pytest.mark.parametrize("direct", [False, True])
def test_the_attention_output_reaches_the_head(direct, vectors):
    model = paper("BiDAF", vectors, head_sees_attention=direct)
    for weight in model.modeling.weights:
        weight.assign(weight * 0)
    assert (np.ptp(seen(model)["logits"][0, 0]) > 0) == direct


@pytest.mark.parametrize("kept", [("max", "mean"), ("full", "mean"), ("full", "max")])
def test_a_matching_is_left_out(kept, vectors):
    whole, part = (
        paper("MPCM", vectors, matchings=each, perspectives=50) for each in (("full", "max", "mean"), kept)
    )
    places = [whole.architecture.matchings.index(each) for each in kept]
    for name in ("embedding", "encoder", "question_encoder"):
        getattr(part, name).set_weights(getattr(whole, name).get_weights())
    part.matching.kernel.assign(whole.matching.kernel.numpy()[places])
    wanted = seen(whole)["matches"].numpy().reshape(7, 3, 2 * 50)[:, places]
    np.testing.assert_allclose(seen(part)["matches"][0], wanted.reshape(7, -1), atol=1e-5)


@pytest.mark.parametrize("filtered", [False, True])
def test_the_relevancy_filter_is_left_out(filtered, vectors, monkeypatch):
    model, given = paper("MPCM", vectors, relevancy_filter=filtered), []
    call = model.encoder.call
    monkeypatch.setattr(model.encoder, "call", lambda *a, **k: given.append(a[0]) or call(*a, **k))
    scale = seen(model)["relevancy"][..., None] ** float(filtered)
    np.testing.assert_allclose(given[0], model.embed(encode(model, (QUESTION, CONTEXT)), False)[0] * scale)


@pytest.mark.parametrize("l2", [0.0, 0.01])
def test_l2_is_on_the_perspective_weights_alone(l2, vectors):
    model = paper("MPCM", vectors, perspective_l2=l2)
    assert float(sum(model.losses)) == pytest.approx(
        l2 * np.square(model.matching.kernel.numpy()).sum(), rel=1e-5
    )


@pytest.mark.parametrize("filters", [0, 8])
def test_characters_tell_unknown_words_apart(filters, vectors):
    model = paper("MPCM", vectors, character_filters=filters)
    one, other = (seen(model, f"Ada met {name} .")["logits"] for name in ("Zzyzx", "Qqoph"))
    assert np.array_equal(one, other) == (filters == 0)


def test_a_cut_hides_the_rest_of_the_context(vectors):
    words = [f"w{index}" for index in range(600)]
    for cut in (100, 500):
        reader = models.Reader(paper("MPCM", vectors, context_cut=cut, decoder="best"))
        answers = reader(QUESTION, " ".join(words), top_k=1000, max_answer_len=1)
        assert {each["answer"] for each in answers} == set(words[:cut])


def test_a_chunk_head_leaves_out_longer_answers(vectors):
    summary = Summary()
    architecture = make_job("bidaf", "paper", None, {"head": "chunks", "chunk_size": 1}).architecture
    corpus = corpus_for(architecture, align(read_examples(DEV), summary), summary)
    assert set(corpus.answer_lengths) == {1} and summary.left_out["answer over 1 words"]


# Between them these use every layer and decoder that the variants add.
@pytest.mark.parametrize(
    ("model", "recipe", "settings"),
    [
        (
            "bidaf",
            "paper",
            EXPERIMENTS["bidaf-baseline"].settings | {"decoder": "enforced", "head_sees_attention": True},
        ),
        (
            "bidaf",
            "paper",
            {"head": "chunks", "end_lstm": True, "vector_size": 8, "modeling_blocks": ["dense"]},
        ),
        (
            "mpcm",
            "tuned",
            {
                "head": "tags",
                "matchings": ["max"],
                "character_filters": 8,
                "length_penalty": 0.1,
                "modeling_blocks": ["lstm"],
            },
        ),
    ],
    ids=["baseline", "chunks", "tags"],
)
@pytest.mark.slow
def test_variants_train_save_export_and_answer(model, recipe, settings, vectors_file, tmp_path):
    run = {
        "word_vectors": vectors_file,
        "hidden_size": 16,
        "holdout": 0,
        "negatives": 0,
        "learning_rate": 0.02,
    }
    run |= {"dropout": 0, "modeling_dropout": 0, "max_steps": 60, "batch_size": 64}
    keras.utils.set_random_seed(0)
    train(make_job(model, recipe, None, settings | run), DEV, tmp_path / "reader")
    reader, examples = models.load(tmp_path / "reader"), list(read_examples(DEV))
    publish(reader, tmp_path / "served")  # which checks that the export answers as the reader does
    answers = reader([each.question for each in examples], [each.context for each in examples])
    right = [best["answer"] == each.answers[0].text for best, each in zip(answers, examples, strict=True)]
    assert np.mean(right) > 0.3
