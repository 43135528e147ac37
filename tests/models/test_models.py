import keras
import numpy as np
import pytest
import tensorflow as tf

import models
from data_pipeline.alignment import Summary
from data_pipeline.errors import InputError
from data_pipeline.loading import read_examples
from models import span_model, storage
from models.settings import Training
from models.span_model import corpus_for, precision
from tests.helpers import DEV, TRAIN, output_of
from tests.layers.helpers import randomize

KINDS = [(name, recipe) for name in ("BiDAF", "MPCM") for recipe in ("tuned", "paper")]
each_kind = pytest.mark.parametrize(("name", "recipe"), KINDS)
QUESTION, CONTEXT = "Who built it ?", "Ada built the engine in 1843 ."
SHALLOW = {"modeling_blocks": ["dense"], "word_features": False}  # quick to trace


def encode(model, *pairs):
    texts = zip(*pairs, strict=True)
    return model.tokenizer.encode(
        *(tf.ragged.constant([each.split() for each in side]).to_tensor("") for side in texts)
    )


def small(name, recipe, vectors, **settings):
    keras.utils.set_random_seed(0)
    return getattr(models, name)(vectors, recipe, hidden_size=16, **settings)


@each_kind
@pytest.mark.parametrize("training", [False, True])
def test_padding_and_neighbours_change_nothing(name, recipe, training, vectors):
    model = small(name, recipe, vectors, dropout=0, modeling_dropout=0, character_filters=5)
    randomize(model)
    longer = (
        "What is the name of the longest river ?",
        "The river of Llanfairpwllgwyngyllgogerych is long . " * 4,
    )
    alone = model(encode(model, (QUESTION, CONTEXT)))[0]
    together = model(encode(model, longer, (QUESTION, CONTEXT)), training=training)[1]
    np.testing.assert_allclose(together[:, :7], alone, rtol=1e-4, atol=1e-4)
    assert np.ptp(alone) > 0.01 and not np.any(tf.nn.softmax(together)[:, 7:])


@each_kind
def test_plain_compile_and_fit_learn(name, recipe, vectors):
    model = small(name, recipe, vectors, dropout=0, modeling_dropout=0)
    data = model.dataset(DEV, batch_size=14, negatives=0)
    model.compile(keras.optimizers.Adam(0.02))
    losses = model.fit(data, epochs=30, verbose=0).history["loss"]
    assert losses[-1] < 0.6 * losses[0]
    assert model.evaluate(data, verbose=0) == pytest.approx(losses[-1], abs=0.5)


def test_fit_traces_each_step_once_and_does_what_keras_does(vectors, monkeypatch):
    def fitted():
        keras.utils.set_random_seed(0)
        model, traces = small("MPCM", "paper", vectors, dropout=0, modeling_dropout=0, **SHALLOW), []
        head = model.head.call
        monkeypatch.setattr(model.head, "call", lambda *a, **k: traces.append(1) or head(*a, **k))
        model.compile(keras.optimizers.Adam(0.01))
        train, dev = (model.dataset(name, batch_size=16) for name in (TRAIN, DEV))
        return model.fit(train, validation_data=dev, epochs=2, verbose=0).history, len(traces)

    ours, traces = fitted()
    monkeypatch.setattr(span_model, "traced_once", lambda model, step, stock: stock)
    stock, stock_traces = fitted()
    assert traces == 2 < stock_traces
    assert ours == {name: pytest.approx(values, rel=1e-4) for name, values in stock.items()}


def with_answer_of(words):
    context = " ".join(f"w{i}" for i in range(300))
    return [{"question": "Which?", "context": context, "answer": " ".join(context.split()[:words])}]


def test_fit_adapts_to_the_training_answers_alone(vectors):
    model = small("MPCM", "tuned", vectors, decoder="rescored", **SHALLOW)
    reader, [row] = models.Reader(model), with_answer_of(60)
    reader(row)
    model.compile(keras.optimizers.Adam(0.02))
    held_out = model.dataset(with_answer_of(100))
    model.fit(model.dataset([row], negatives=0), validation_data=held_out, verbose=0)
    assert (model.architecture.max_answer_len, model.architecture.overlap) == (60, 90)
    assert np.flatnonzero(model.decoder.counts).tolist() == [min(60, model.decoder.counts.shape[0]) - 1]
    assert reader(row, top_k=20) == models.Reader(model)(row, top_k=20)


def test_adapting_keeps_the_users_own_settings_but_not_stored_ones(vectors, tmp_path):
    model = small("BiDAF", "tuned", vectors, max_answer_len=9)
    models.Reader(model).save(tmp_path)
    loaded = models.load(tmp_path).model, models.load(tmp_path, overlap=8).model
    adapted = [model, *loaded, type(model).from_config(model.get_config())]
    for each in adapted:
        each.adapt(np.array([60]))
    found = [(each.architecture.max_answer_len, each.architecture.overlap) for each in adapted]
    assert found == [(9, 90), (60, 90), (60, 8), (60, 90)]


def test_an_epoch_of_fit_has_no_autotuner_to_wait_for(vectors):
    assert small("BiDAF", "tuned", vectors).dataset(DEV).options().autotune.enabled is False


def test_only_the_last_epochs_read_whole_windows(vectors):
    model = small("BiDAF", "tuned", vectors)
    corpus = corpus_for(model.architecture, read_examples(DEV), Summary())
    batches = model.batches(corpus, Training(epochs=5, whole_epochs=2, crop=20, batch_size=64))
    assert [len(batches.rows(step)[-1].window) == 20 for step in range(5)] == [True] * 3 + [False] * 2


def test_the_paper_bidaf_encodes_a_shared_context_once(vectors, monkeypatch):
    model, rows = small("BiDAF", "paper", vectors), []
    pairs = [(QUESTION, CONTEXT), ("Why ?", "It rained ."), ("When was it built ?", CONTEXT)]
    alone, call = model(encode(model, pairs[2]))[0], model.encoder.call
    monkeypatch.setattr(model.encoder, "call", lambda *a, **k: rows.append(len(a[0])) or call(*a, **k))
    np.testing.assert_allclose(model(encode(model, *pairs))[2], alone, atol=1e-6)
    assert rows == [2, 3]


def test_the_validation_loss_changes_only_with_the_weights(vectors):
    model = small("BiDAF", "tuned", vectors, modeling_blocks=["attention"])
    randomize(model)
    model.compile()
    data = model.dataset(DEV, batch_size=8)
    assert model.evaluate(data, verbose=0) == pytest.approx(model.evaluate(data, verbose=0), rel=1e-5)


def test_the_paper_recipes_have_the_papers_weights(vectors):
    def lstm(inputs, units):
        return 2 * (inputs + units + 1) * 4 * units

    def count(model):
        return sum(np.prod(weight.shape) for weight in model.trainable_weights)

    characters = 256 * 20 + 5 * 20 * 100 + 100
    bidaf = characters + lstm(16 + 100, 200) + 6 * 200 + lstm(8 * 200, 200) + lstm(2 * 200, 200) + 2 * 400
    assert count(models.BiDAF(vectors, "paper")) == bidaf
    mpcm = 2 * lstm(16, 100) + 6 * 10 * 100 + lstm(6 * 10, 100) + 201 * 100 + 2 * 100
    assert count(models.MPCM(vectors, "paper")) == mpcm


def test_mpcm_starts_the_context_from_the_questions_state(vectors, monkeypatch):
    model, seen = small("MPCM", "paper", vectors), []
    inputs = encode(model, (QUESTION, CONTEXT))
    call = model.encoder.call
    monkeypatch.setattr(model.encoder, "call", lambda *a, **k: seen.append(a[2]) or call(*a, **k))
    model(inputs)
    _, question, _, mask = model.embed(inputs, False)
    np.testing.assert_array_equal(seen[0], model.question_encoder(question, mask)[1])


def test_keras_files_and_reader_folders_give_the_same_logits_in_a_new_process(vectors, tmp_path):
    wanted = []
    for index, kind in enumerate(KINDS):
        model = small(*kind, vectors)
        model.compile()
        model.save(tmp_path / f"{index}.keras")
        models.Reader(model).save(tmp_path / str(index))
        wanted += [model(encode(model, (QUESTION, CONTEXT)))] * 2
    script = f"""
import models, keras, tensorflow as tf
for index in range(4):
    for model in keras.saving.load_model(f"{{index}}.keras"), models.load(str(index)).model:
        words = tf.constant([{QUESTION.split()}]), tf.constant([{CONTEXT.split()}])
        print(model(model.tokenizer.encode(*words)).numpy().tolist())
"""
    np.testing.assert_allclose(output_of("-c", script, cwd=tmp_path), wanted, atol=1e-6)


@pytest.mark.parametrize("policy", ["mixed_bfloat16", "mixed_float16"])
@pytest.mark.parametrize(("name", "recipe"), [("BiDAF", "tuned"), ("MPCM", "paper")])
def test_mixed_precision_trains(name, recipe, policy, vectors):
    with precision(policy):
        model = small(name, recipe, vectors)
    model.compile(keras.optimizers.Adam(0.01))
    losses = model.fit(model.dataset(TRAIN, batch_size=16), epochs=4, verbose=0).history["loss"]
    assert losses[-1] < losses[0] and all(np.isfinite(weight.numpy()).all() for weight in model.weights)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": 64, "overlap": 64}, r"overlap \(64\) must be smaller than window \(64\)"),
        ({"head": "chunks", "head_sees_attention": True}, "head_sees_attention must be off"),
        ({"modeling_blocks": ["attention"], "residual": False}, "needs more than attention"),
        ({"hidden_size": 0}, "hidden_size must be at least 1"),
        ({"dropout": float("nan")}, "dropout must be from 0"),
        ({"decoder": "beam"}, "decoder must be one of best"),
        ({"matchings": []}, "matchings must be some of"),
        ({"residual": "no"}, "residual must be of type bool"),
        ({"hiden_size": 3}, "unknown setting: hiden_size"),
        ({"epochs": 3}, "epochs: give this to compile, dataset or fit"),
        ({"recipe": "best"}, "unknown recipe 'best'"),
    ],
)
def test_impossible_settings_are_refused(settings, message, vectors):
    with pytest.raises(InputError, match=message):
        models.MPCM(vectors, **settings)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (storage.SETTINGS, lambda data: data[:20], "reader.json cannot be used"),
        (storage.SETTINGS, lambda data: data.replace(b'version": 1', b'version": 9'), "its format is 9"),
        (storage.SETTINGS, lambda data: data.replace(b'"bidaf"', b'"os"'), "unknown model 'os'"),
        (storage.SETTINGS, lambda data: data.replace(b'size": 16', b'size": 8'), "do not fit the settings"),
        (storage.WEIGHTS, lambda data: data[:-9], "weights.safetensors cannot be used"),
        (storage.VECTORS, lambda data: b"", "vectors.safetensors is damaged"),
    ],
)
def test_a_damaged_reader_names_its_fault(name, damage, message, vectors, tmp_path):
    models.Reader(small("BiDAF", "tuned", vectors)).save(tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        models.load(tmp_path)


def test_save_overwrites_nothing(vectors, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        models.Reader(small("BiDAF", "tuned", vectors)).save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_save_and_load_agree_on_the_home_folder(vectors, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    models.Reader(small("BiDAF", "tuned", vectors)).save("~/mine")
    assert storage.find("~/mine") == tmp_path / "mine"
