import csv
import random

import openpyxl
import pandas
import pytest
from playwright.sync_api import expect

from simpletag import SimpleTagError, summarize
from simpletag.reviews.aspects import IMPLICIT, AspectNames
from simpletag.reviews.summary import Summary
from simpletag.samples import SAMPLE_FILE
from simpletag.triplets import make_triplet


def review(*remarks, **columns):
    text, triplets = "", []
    for aspect, opinion, sentiment in remarks:
        start, text = len(text), f"{text}{aspect or ''} {opinion}. "
        spans = (
            aspect and (start, start + len(aspect)),
            (len(text) - len(opinion) - 2, len(text) - 2),
        )
        triplets.append(make_triplet(text, *spans, sentiment))
    return {"text": text, **columns, "triplets": triplets}


def counts(rows, *keys):
    return {
        tuple(row[key] for key in keys): (row["reviews"], row["positive"], row["negative"])
        for row in rows
    }


def test_reviews_are_counted_once_and_spellings_are_merged(tmp_path):
    (tmp_path / "synonyms.txt").write_text("# mine\nstaff: waiter, server\n")
    rows = [
        review(("Batteries", "weak", "negative"), ("the battery", "bad", "negative")),
        review(("battery", "weak", "negative"), ("battery", "light", "positive")),
        review(("Waiters", "kind", "positive"), (None, "broke", "negative")),
        review(("server", "slow", "negative")),
    ]
    aspects = summarize(rows, synonyms=tmp_path / "synonyms.txt").aspects
    assert counts(aspects, "aspect") == {
        ("battery",): (2, 1, 2),
        ("staff",): (2, 1, 1),
        (IMPLICIT,): (1, 0, 1),
    }
    assert aspects[0]["negative_opinions"] == "weak (2), bad (1)"


@pytest.mark.parametrize(
    "pair",
    ["dish dishes", "knife knives", "glass glasses", "cookie cookies", "shoe shoes", "lens lenses"],
)
def test_plurals_meet(pair):
    assert len(set(map(AspectNames({}).key, pair.split()))) == 1


def test_groups_and_trends_from_a_data_frame():
    bad = ("bed", "hard", "negative")
    rows = [
        review(bad, Hotel="Alba", day="2026-01-15"),
        review(bad, Hotel="ALBA ", day="20 May 2026"),
        review(("view", "fine", "positive"), Hotel="Alba", day="2026-05-02"),
        review(bad, Hotel=None, day=None),
    ]
    summary = summarize(pandas.DataFrame(rows), by="hotel", date="day")
    assert counts(summary.groups, "aspect", "group")["bed", "Alba"] == (2, 0, 2)
    may = next(
        row for row in summary.trends if (row["aspect"], row["period"]) == ("bed", "2026-05")
    )
    assert (may["negative"], may["all_reviews"], summary.undated) == (1, 2, 1)
    with pytest.raises(SimpleTagError, match="Its columns"):
        summarize(rows, by="shop")


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "tsv", "xlsx", "parquet"])
def test_any_output_of_extract_gives_the_raw_files_summary(suffix, cli, tmp_path):
    cli("extract", SAMPLE_FILE, "-o", tmp_path / f"out.{suffix}")
    raw, extracted = (
        summarize(p, by="product", date="date") for p in (SAMPLE_FILE, tmp_path / f"out.{suffix}")
    )
    assert (extracted.aspects, extracted.trends) == (raw.aspects, raw.trends)


def test_the_summary_as_xlsx_and_csv(cli, tmp_path):
    cli("report", SAMPLE_FILE, "-o", tmp_path / "a.xlsx", "--by", "product", "--date", "date")
    cli("report", SAMPLE_FILE, "-o", tmp_path / "a.csv")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert book.sheetnames == ["aspects", "groups", "trends"]
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        assert [row[:2] for row in csv.reader(file)] == [
            [str(c) for c in r[:2]] for r in book["aspects"].values
        ]


@pytest.mark.parametrize("width", [1280, 375])
def test_the_page(width, page, tmp_path):
    markup = "</script><img src=x onerror='window.ran=1'>"
    rows = [review(("bed", f"hard {markup}", "negative"), shop=markup, day="2026-01-15")] * 2
    rows += [review(("bed", "soft", "positive"), shop="Alba", day="2026-06-15")] * 4
    rows += [review(("lift", "slow", "negative"), shop="Alba", day="2026-06-15")] * 3
    summarize(rows, by="shop", date="day").save(tmp_path / "a.html", title=markup)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((tmp_path / "a.html").as_uri())

    assert page.evaluate("Chart.getChart('complaints').data.labels") == ["bed"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.locator("button.aspect", has_text="bed").click()
    expect(page.locator("#detail mark").first).to_have_text(f"hard {markup}")
    page.keyboard.press("Escape")
    page.get_by_label("Search").fill("slow")
    expect(page.locator("button.aspect b")).to_have_text(["lift"])
    page.get_by_label("Search").fill("")
    page.get_by_label("Group").select_option(label=markup)
    expect(page.locator("button.aspect")).to_contain_text(["2 negative"])
    assert page.evaluate("window.ran") is None and not page.blocked


def test_the_page_for_200000_reviews_is_under_10_mb(tmp_path):
    chance = random.Random(0)
    kinds = [
        review((f"part {at % 997}", "żółć <b> " * 30, ("positive", "negative")[at % 2]))
        for at in range(1994)
    ]
    rows = [
        {
            **chance.choice(kinds),
            "values": [
                chance.randrange(40),
                f"{chance.randint(2023, 2026)}-{chance.randint(1, 12):02}-01",
            ],
        }
        for _ in range(200_000)
    ]
    Summary(rows, AspectNames({}), "shop", "day").save(tmp_path / "a.html")
    assert (tmp_path / "a.html").stat().st_size < 10_000_000
