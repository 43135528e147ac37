import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_pipeline.errors import InputError
from data_pipeline.examples import Answer, Example
from data_pipeline.loading import read_examples

CLEAN = 'id,question,context,answer\na,Who?,"Zoë, the\nmiller",Zoë\nb,Why?,Cold,\n'
EXPECTED = [
    Example("a", "Who?", "Zoë, the\nmiller", (Answer("Zoë", None),)),
    Example("b", "Why?", "Cold", ()),
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "a.csv"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return list(read_examples(path))

    return read


def table(*rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        "My questions, with context\n\n" + CLEAN,
        CLEAN.replace("\nb", "\n\n,,,\nb"),
        CLEAN.replace("\nb", "\nid,question,context,answer\nb"),
        *(CLEAN + note for note in ("Total,,,\n", ",Total,,\n", ",,Total,\n", ",,,Total\n")),
        CLEAN.replace("id,question,context,answer", "Question ID,QUERY,Passage ,Answer text"),
        'sep=;\r\nid;question;context;answer\r\na;Who?;"Zoë, the\nmiller";Zoë\r\nb;Why?;Cold;',
        'id\tquestion\tcontext\tanswer\ra\tWho?\t"Zoë, the\nmiller"\tZoë\t\rb\tWhy?\tCold\t\r',
        'id, question, context, answer, note\na, Who?, "Zoë, the\nmiller", Zoë\nb, Why?, Cold, , hard\n',
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert read(text) == EXPECTED


@given(st.text('a,;\t"\r\n é').map("x{}".format), st.sampled_from(",;\t|"))
def test_cells_come_back_as_written(read, text, delimiter):
    rows = table(["question", "context", "answer"], [text] * 3, delimiter=delimiter)
    assert read(rows) == [Example("question-1", text, text, (Answer(text, None),))]


def test_a_very_long_cell(read):
    context = "word " * 100_000
    assert read(f"question,context,answer\nWhat?,{context},word")[0].context == context


def test_tsv_without_quoting(read):
    examples = read('question\tcontext\tanswer\nWho?\t"Hi," said Al.\tAl\nWhy?\tCold\t\n')
    assert [example.context for example in examples] == ['"Hi," said Al.', "Cold"]


@pytest.mark.parametrize(
    ("cell", "start"),
    [(cell, 1200) for cell in ("1200", " 1200.0", "1200,00", "1,200", "1.200", "1 200", "1.2E+03")]
    + [(cell, None) for cell in ("", "-1", "N/A")],
)
def test_offsets(read, cell, start):
    [example] = read(table(["question", "context", "text", "answer_start"], ["What?", "tea", "tea", cell]))
    assert example.answers == (Answer("tea", start),)


@pytest.mark.parametrize(
    "cells",
    [
        {"answers": '{"text": ["Al", "it\'s (1)"], "answer_start": [0, 3]}'},
        {"answers": "[{'text': 'Al', 'answer_start': 0}, {'text': \"it's (1)\", 'answer_start': 3}]"},
        {"answers": "{'text': array(['Al', \"it's (1)\"],\n dtype=object), 'answer_start': array([0, 3])}"},
        {"answers.text": "['Al' \"it's (1)\"]", "answers.answer_start": "[0 3]"},
    ],
)
def test_answers_that_pandas_printed_into_a_cell(read, cells):
    [example] = read(table(["question", "context", *cells], ["Who?", "Al it's (1)", *cells.values()]))
    assert example.answers == (Answer("Al", 0), Answer("it's (1)", 3))


def test_numbered_answers_and_brackets_that_are_text(read):
    [example] = read("question,context,Answer 1,Answer 2,Answer 3\nWhere?,See [1] now,[1],now,\n")
    assert example.answers == (Answer("[1]", None), Answer("now", None))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Who?,Al ran,Al\n", "no header with a 'question' and a 'context'"),
        ("question,context\nWho?,Al\n", "line 2: no 'answers' field"),
        ("question,passage,text,answer\n", "line 1: 'passage' and 'text' could both be the context"),
        (CLEAN + "c,Who?,Al, a miller,Al\n", "line 5: expected 4 cells, found 5"),
        (CLEAN + "c,Who?,Al\nran,Al\n", "line 5: expected 4 cells, found 3"),
        (CLEAN + 'c,Who?,"Al ran,Al\nd,Who?,Bo,Bo\n', "line 5: a quote is not closed"),
        (
            "question,context,answer,start\nWho?,Al,Al,1.5\n",
            "line 2: the answer_start must be a whole number",
        ),
        ("question,context,answer,is_impossible\nWho?,Al,Al,maybe\n", "line 2: is_impossible must be true"),
    ],
)
def test_an_ambiguous_table_is_refused(read, text, message):
    with pytest.raises(InputError, match=rf"a\.csv\W+{message}"):
        read(text)


def test_another_encoding_is_refused(read):
    with pytest.raises(InputError, match=r"a\.csv: not UTF-8 near .*Zo\\xeb"):
        read(CLEAN, "cp1252")
