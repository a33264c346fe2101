import copy
import json

import datasets
import pytest
from tiny import brief, toy_examples

from simpletag import SimpleTagError
from simpletag.data_scripts.label_studio import to_tasks
from simpletag.data_scripts.labelled import load_split, read_labelled_file
from simpletag.triplets import make_triplet

TEXT = "The wine list was really good"
HEADER = "text,aspect,opinion,sentiment\n"
LABEL = make_triplet(TEXT, (4, 13), (18, 29), "positive")


def read(tmp_path, name, content):
    (tmp_path / name).write_text(
        content if isinstance(content, str) else json.dumps(content), "utf-8"
    )
    return read_labelled_file(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v2.txt", f"{TEXT}####[([1, 2], [4, 5], 'POS'), ([1, 2], [4, 5], 'POS')]\n"),
        ("polish.txt", f"{TEXT}#### #### ####[([1, 2], [4, 5], 'POS')]\r\n\r\n"),
        ("a.jsonl", {"text": TEXT, "triplets": [{**LABEL, "score": 0.5}]}),
        ("a.csv", f"Text;Aspect;Opinion;Sentiment\n{TEXT};Wine List;really good; Pos\n"),
        (
            "stale.csv",
            f"text,aspect,opinion,polarity,aspect_start,aspect_end\n"
            f"{TEXT},wine list,really good,+,4,8\n",
        ),
    ],
)
def test_every_format_gives_the_same_example(name, content, tmp_path):
    assert read(tmp_path, name, content) == [{"text": TEXT, "triplets": [LABEL]}]


def test_dmaste_spans_name_only_their_ends(tmp_path):
    (example,) = read(tmp_path, "a.txt", f"{TEXT}####[([-1], [3, 5], 'NEG')]####x")
    assert brief(example["triplets"]) == [(None, "was really good", "negative")]


def test_rows_of_one_review_are_joined_and_empty_ones_are_negatives(tmp_path):
    rows = HEADER + "Nice bed bad zip,bed,Nice,pos\nWe came,,,\nNice bed bad zip,zip,bad,NEG\n"
    assert [len(example["triplets"]) for example in read(tmp_path, "a.csv", rows)] == [2, 0]


def test_all_problems_are_reported_at_once_with_their_rows(tmp_path):
    rows = HEADER + "Nice bed,sofa,Nice,pos\nbed on bed,bed,on,neg\nNice bed,bed,Nice,2\n"
    with pytest.raises(
        SimpleTagError, match=r"(?s)a.csv, row 2.*'sofa'.*row 3.*2 times.*row 4.*'2'"
    ):
        read(tmp_path, "a.csv", rows)


def test_a_label_field_is_never_evaluated(tmp_path):
    lines = f'fine .####__import__("os")\nfine .####[open({str(tmp_path / "ran")!r}, "w")]'
    with pytest.raises(SimpleTagError, match=r"(?s)a.txt, line 1.*a.txt, line 2"):
        read(tmp_path, "a.txt", lines)
    assert not (tmp_path / "ran").exists()


def test_semeval_xml_of_both_years(tmp_path, caplog):
    xml = f"""<Reviews><sentence id="1"><text>{TEXT}</text><aspectTerms>
      <aspectTerm term="wine list" polarity="positive" from="4" to="13"/>
      <aspectTerm term="good" polarity="conflict" from="25" to="29"/></aspectTerms></sentence>
      <sentence id="2"><text>{TEXT}</text><Opinions>
      <Opinion target="wine list" polarity="positive" from="4" to="13"/>
      <Opinion target="NULL" polarity="negative" from="0" to="0"/></Opinions></sentence>
      </Reviews>"""
    examples = read(tmp_path, "a.xml", xml)
    assert [brief(e["triplets"]) for e in examples] == [[("wine list", None, "positive")]] * 2
    assert "conflict" in caplog.text and "no target" in caplog.text


def test_a_saved_dataset_folder(tmp_path):
    examples = toy_examples(9)
    datasets.DatasetDict(dev=datasets.Dataset.from_list(examples)).save_to_disk(tmp_path)
    assert load_split(str(tmp_path), "dev") == examples


def annotated(task, **fields):
    return {
        "data": task["data"],
        "annotations": [{"result": task["predictions"][0]["result"], **fields}],
    }


def test_label_studio_round_trip_with_utf16_offsets(tmp_path, caplog):
    text = "😀 soft pillow, broke"
    labels = [
        make_triplet(text, (7, 13), (2, 6), "positive"),
        make_triplet(text, None, (15, 20), "negative"),
    ]
    (task,) = to_tasks([{"text": text, "triplets": [{**t, "score": 0.9} for t in labels]}], "v")
    pillow = task["predictions"][0]["result"][0]["value"]
    assert (pillow["start"], pillow["end"]) == (8, 14)
    export = [annotated(task), annotated(task, was_cancelled=True), task]
    assert read(tmp_path, "export.json", export) == [{"text": text, "triplets": labels}]
    assert "Left out 2 task(s)" in caplog.text

    unnamed = copy.deepcopy(annotated(task))
    del unnamed["annotations"][0]["result"][3]["labels"]
    with pytest.raises(SimpleTagError, match="one sentiment"):
        read(tmp_path, "export.json", [unnamed])


def test_json_min_exports_are_refused(tmp_path):
    with pytest.raises(SimpleTagError, match="full JSON"):
        read(tmp_path, "min.json", [{"text": TEXT, "id": 1, "label": [], "annotation_id": 1}])


def test_extract_writes_the_least_certain_tasks_first(cli, write_jsonl, tmp_path):
    cli(
        "extract",
        write_jsonl({"text": e["text"]} for e in toy_examples(20)),
        "--label-studio",
        "-o",
        tmp_path / "t.json",
    )
    scores = [
        task["predictions"][0]["score"] for task in json.loads((tmp_path / "t.json").read_bytes())
    ]
    assert len(scores) == 20 and scores == sorted(scores) and scores[0] < scores[-1]
    assert '<Label value="Aspect"' in cli("data", "label-studio").out


def test_a_label_finds_its_words_in_another_unicode_form(tmp_path):
    (example,) = read(tmp_path, "a.csv", HEADER + "The cafe\u0301 isn’t nice,café,isn't nice,neg\n")
    assert brief(example["triplets"]) == [("cafe\u0301", "isn’t nice", "negative")]
