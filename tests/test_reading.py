"""Files as people really save them."""

import csv
import io
import json

import openpyxl
import pyarrow
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from simpletag import SimpleTagError
from simpletag.reviews.dates import parse_dates
from simpletag.reviews.survey import Reviews
from simpletag.reviews.tables import ReadOptions, Table
from simpletag.reviews.writers import escape_formula, unescape_formula

ROWS = [
    {"id": "007", "shop": "N/A", "Review Text": "The café’s crème brûlée was great, really."},
    {"id": "1e3", "shop": "Zoë", "Review Text": 'A "soft" bed;\nan awful view.'},
    {"id": "12", "shop": "null", "Review Text": "The staff were kind to us."},
]


def as_csv(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Reviews(Table(path, ReadOptions(**options)))


def values(reviews):
    return [row.values for row, _ in reviews]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("above", ["", "Reviews, spring 2026\r\n\r\n"])
def test_delimited_files(encoding, delimiter, above, tmp_path):
    content = above + as_csv(delimiter=delimiter) + f"\r\n{delimiter * 2}\r\n"
    reviews = read(tmp_path / "a.CSV", content.encode(encoding))
    assert reviews.column == "Review Text" and values(reviews) == ROWS


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.text('ab é,;"\n\t=', max_size=20), min_size=1, max_size=8), st.sampled_from(",;\t")
)
def test_any_cell_survives_csv(tmp_path, cells, delimiter):
    rows = [{"id": str(at), "review": cell} for at, cell in enumerate(cells)]
    assert values(read(tmp_path / "a.csv", as_csv(rows, delimiter=delimiter))) == rows


@settings(derandomize=True, deadline=None)
@given(st.text("'=+-@ \t1a"))
def test_escaping_a_formula_can_be_undone(text):
    assert unescape_formula(escape_formula(text)) == text
    assert not escape_formula(text).startswith(("=", "@"))


def test_other_formats(tmp_path):
    book = openpyxl.Workbook()
    for cells in (["Spring"], [], list(ROWS[0]), *(list(row.values()) for row in ROWS)):
        book.active.append(cells)
    book.create_sheet("notes").append(["exported", "today"])
    book.save(tmp_path / "a.xlsx")
    parquet.write_table(pyarrow.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    (tmp_path / "a.json").write_text(json.dumps({"count": 3, "reviews": ROWS}))
    (tmp_path / "a.jsonl").write_text("\n\n".join(map(json.dumps, ROWS)))
    (tmp_path / "list.jsonl").write_text(json.dumps(ROWS, indent=1))
    for path in tmp_path.iterdir():
        assert values(read(path)) == ROWS, path
    assert [row.number for row, _ in read(tmp_path / "a.xlsx")] == [4, 5, 6]


def test_plain_text_and_one_column_keep_their_commas(tmp_path):
    lines = ["Nice bed, bad view.", "", "Fine, thanks, really."]
    for name, header in (("a.txt", []), ("a.csv", ["review"])):
        assert [text for _, text in read(tmp_path / name, "\n".join(header + lines))] == lines


def test_a_bad_row_costs_only_itself(tmp_path, caplog):
    reviews = read(
        tmp_path / "a.csv", 'id,review\n1,"Never closed\n2,Nice bed.\n3,Bad,zip\n4,Good.\n'
    )
    assert [text for _, text in reviews] == ["", "Nice bed.", "", "Good."]
    assert "Row 2" in caplog.text and "Row 4" in caplog.text
    reviews = read(tmp_path / "a.jsonl", '{"text": "Nice."}\n{oops\n{"text": ["a"]}\n')
    assert (reviews.count, reviews.bad) == (3, 2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "pros,cons\nthe bed is soft,the view is bad\n", "--column: pros, cons"),
        ("a.csv", "1,The bed was soft and warm.\n2,The view was bad.\n", "--no-header"),
        ("a.csv", "", "no rows"),
        ("a.json", "[1, ", "not valid JSON"),
        ("a.xlsx", "text", "as a workbook"),
        ("a.parquet", "text", "as Parquet"),
        ("a.pdf", "text", "--format"),
    ],
)
def test_unclear_files_name_the_cause(name, content, message, tmp_path):
    with pytest.raises(SimpleTagError, match=message):
        read(tmp_path / name, content)


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-25",
        "25/03/2026",
        "3/25/26",
        "25.03.2026",
        "March 25, 2026",
        "2026-03-25T23:00:00Z",
        46106,
    ],
)
def test_date_spellings(spelling):
    assert [*map(str, parse_dates([spelling, None, "soon"]))] == ["2026-03-25", "None", "None"]


def test_an_ambiguous_date_is_never_guessed():
    with pytest.raises(SimpleTagError, match="--date-order"):
        parse_dates(["01/02/2026"])
    assert parse_dates(["01/02/2026"], "day-first")[0].month == 2
    assert parse_dates(["01/02/2026", "01/20/2026"])[0].month == 1
