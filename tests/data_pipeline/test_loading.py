import gzip
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_pipeline.errors import InputError
from data_pipeline.examples import Answer, Example
from data_pipeline.loading import read_examples, source_files

CONTEXT = "Zoë 😀 built the mill in 1854."
EXPECTED = [
    Example("1", "When?", CONTEXT, (Answer("1854", 24), Answer("in 1854", 21)), "Mill"),
    Example("2", "Why?", CONTEXT, (), "Mill"),
]
QAS = [
    {
        "id": 1,
        "question": "When?",
        "answers": [{"text": "1854", "answer_start": 24}, {"text": "in 1854", "answer_start": 21}],
    },
    {"id": 2, "question": "Why?", "is_impossible": True, "plausible_answers": [{"text": "mill"}]},
]
NESTED = {"version": "v2.0", "data": [{"title": "Mill", "paragraphs": [{"context": CONTEXT, "qas": QAS}]}]}
FLAT = [
    {
        "id": example.id,
        "title": example.title,
        "context": example.context,
        "question": example.question,
        "answers": {
            "text": [answer.text for answer in example.answers],
            "answer_start": [answer.start for answer in example.answers],
        },
    }
    for example in EXPECTED
]
LINES = "".join(json.dumps(record) + "\n" for record in FLAT)
RECORD = {"question": "When?", "context": CONTEXT, "answer": "1854"}


def read(source, **options):
    return list(read_examples(source, **options))


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.txt", "a.JSON.gz"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(NESTED),
        json.dumps(NESTED, indent=2),
        json.dumps(FLAT, indent=2, ensure_ascii=False),
        json.dumps({"data": FLAT}),
        LINES,
        "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n"),
    ],
    ids=["nested", "indented", "list", "wrapped", "lines", "windows"],
)
def test_every_json_form_gives_the_same_examples(tmp_path, name, text):
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    first, second = examples = read(tmp_path / name)
    assert examples == EXPECTED
    assert first.context is second.context


@pytest.mark.parametrize("source", [FLAT, NESTED, NESTED["data"], EXPECTED, [FLAT[0], EXPECTED[1]]])
def test_python_records(source):
    assert read(source) == EXPECTED


def test_parquet(tmp_path):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    path = tmp_path / "a.parquet"
    parquet.write_table(pyarrow.Table.from_pylist(FLAT), path)
    assert read(path) == EXPECTED
    path.write_text(LINES)
    with pytest.raises(InputError, match=r"a\.parquet: not valid Parquet"):
        read(path)


def test_mrqa_gives_the_marked_span_and_the_accepted_answers(tmp_path):
    detected = [{"text": "The Mill", "char_spans": [[12, 19]]}]
    question = {"qid": "m", "question": "What?", "answers": ["The Mill"], "detected_answers": detected}
    lines = [{"header": {"dataset": "Mills"}}, {"context": CONTEXT, "qas": [question]}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    answers = (Answer("the mill", 12), Answer("The Mill", None))
    assert read(tmp_path / "a.jsonl") == [Example("m", "What?", CONTEXT, answers)]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (1854, ["1854"]),
        (1854.0, ["1854"]),
        (("a", "b"), ["a", "b"]),
        (None, []),
        (float("nan"), []),
        (" ", []),
    ],
)
def test_answer_values(answer, expected):
    [example] = read([{**RECORD, "answer": answer}])
    assert example.answers == tuple(Answer(text, None) for text in expected)


def test_ids_are_made_and_suffixed():
    examples = read([{**RECORD, "id": id} for id in (0, "0", None, 0)] + [RECORD])
    assert [example.id for example in examples] == ["0", "0#2", "question-3", "0#3", "question-5"]


@given(st.lists(st.sampled_from([None, 1, "1", "1#2", "1#2#2", "question-1", "question-2"]), min_size=1))
def test_every_question_has_its_own_id(ids):
    assert len({example.id for example in read({**RECORD, "id": id} for id in ids)}) == len(ids)


def test_ways_to_name_files(tmp_path):
    a, b, odd = paths = [tmp_path / name for name in ("a.jsonl", "b.jsonl", "c,[1].json")]
    for path in paths:
        path.write_text(LINES)
    for source in (tmp_path / "*.jsonl", f"{a}, {b}", [a, str(b)]):
        assert source_files(source) == [a, b]
        assert [example.id for example in read(source)] == ["1", "2", "1#2", "2#2"]
    assert source_files([str(odd), "-", RECORD]) == [odd]


def test_prediction_keeps_blank_rows_and_needs_no_answers():
    rows = [{"question": "", "context": "a"}, {"question": None, "context": " "}]
    assert read(rows, labelled=False) == [
        Example("question-1", "", "a", (), marked=False),
        Example("question-2", "", " ", (), marked=False),
    ]
    assert read([], labelled=False) == []


def test_standard_input_is_yielded_as_it_arrives(monkeypatch):
    lines = iter([b"\xef\xbb\xbf" + json.dumps(FLAT[0]).encode() + b"\n", b"\n", b"{oops\n"])
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=lines))
    examples = read_examples("-")
    assert next(examples) == EXPECTED[0]
    assert lines.__length_hint__() == 2
    with pytest.raises(InputError, match="standard input, line 3"):
        next(examples)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", b"", "holds no questions"),
        ("a.json", b'{"data": []}', "holds no questions"),
        ("a.json", b'{\n"data": [,]}', "line 2, column 10: not valid JSON"),
        ("a.jsonl", LINES.encode() + b'{"id": \n', "line 3, column 7: not valid JSON"),
        ("a.json", b'["tea"]', r"\[0\]: expected a question and its context"),
        ("a.json", b'{"id": 7, "question": "a", "context": "b"}', r"line 1 \(id 7\): no 'answers' field"),
        ("a.json", b'{"data": [{"qas": [{"question": "a"}]}]}', r"data\[0\] qas\[0\]: no 'context' field"),
        ("a.json", b'{"question": "a", "context": ["b"]}', "context must be text"),
        ("a.json", LINES.replace("[24, 21]", "[24]").encode(), "2 answer texts but 1 offsets"),
        ("a.json", LINES.encode("utf-16"), "not UTF-8"),
        ("a.json.gz", gzip.compress(LINES.encode())[:-20], "cannot be read"),
        ("a.xlsx", b"PK", "save the sheet as 'CSV UTF-8'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_in_one_line(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message) as caught:
        read(tmp_path / name)
    assert str(caught.value).startswith(str(tmp_path / name))
    assert "\n" not in str(caught.value)


def test_a_bad_source(tmp_path):
    for source, message in [
        (tmp_path, "is a folder"),
        (tmp_path / "*.csv", "no such file"),
        ("", "no such file"),
        ([], "holds no questions"),
        (None, "must be a path"),
        ([RECORD, 3], "record 2"),
    ]:
        with pytest.raises(InputError, match=message):
            read(source)


def test_importing_is_light():
    code = "import sys, data_pipeline.loading, data_pipeline.alignment; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"tensorflow", "pyarrow"} & set(modules.split())
