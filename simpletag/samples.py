"""The made-up reviews that ship with the package."""

import csv
from pathlib import Path

SAMPLE_FILE = Path(__file__).with_name("made_up_reviews.csv")
SAMPLE_SENTENCES = (
    "The ambience was nice but the service wasn't so great.",
    "Battery life is excellent, although the screen is too dim.",
    "Comfortable bed, friendly staff, awful breakfast.",
    "Stopped working after a week.",
)


def sample_reviews() -> list[str]:
    """Return the text of each made-up review."""
    with SAMPLE_FILE.open(encoding="utf-8", newline="") as file:
        return [row["review"] for row in csv.DictReader(file)]
