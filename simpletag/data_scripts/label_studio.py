"""Label Studio tasks: pre-labelled on the way out, annotated on the way back."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import SimpleTagError
from ..triplets import Example, Span, Triplet, make_triplet, span_of
from .labels import parse_all, parse_sentiment

logger = logging.getLogger(__name__)

CONFIGURATION = Path(__file__).with_name("label_studio.xml")


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def to_tasks(examples: Iterable[Example], model_version: str) -> list[dict[str, Any]]:
    """Make one task per example, least certain first. An example may have a `row` number."""
    tasks: list[dict[str, Any]] = [
        {
            "data": {"text": example["text"], "row": example.get("row")},
            "predictions": [
                {
                    "model_version": model_version,
                    # Finding nothing says little either way, so those reviews go in the middle.
                    "score": min((t["score"] for t in example["triplets"]), default=0.5),
                    "result": _result(example["text"], example["triplets"]),
                }
            ],
        }
        for example in examples
    ]
    return sorted(tasks, key=lambda task: task["predictions"][0]["score"])


def _result(text: str, triplets: Sequence[Triplet]) -> list[dict[str, Any]]:
    regions: dict[str, dict[str, Any]] = {}
    links = []
    for triplet in triplets:
        ids = []
        for role in ("aspect", "opinion"):
            if span := span_of(triplet, role):
                start, end = (_utf16_length(text[:offset]) for offset in span)
                place = {"start": start, "end": end, "text": triplet[role]}
                ids.append(f"{role}-{start}-{end}")
                regions[ids[-1]] = _item(ids[-1], "label", "labels", place, role.title())
        if len(ids) == 1:
            links.append(_item(ids[0], "alone", "choices", place, triplet["sentiment"]))
        else:
            ends = {"from_id": ids[0], "to_id": ids[1], "direction": "right"}
            links.append({"type": "relation", **ends, "labels": [triplet["sentiment"]]})
    return [*regions.values(), *links]


def _item(
    region: str, control: str, kind: str, place: Mapping[str, Any], label: str
) -> dict[str, Any]:
    value = {**place, kind: [label]}
    return {"id": region, "from_name": control, "to_name": "text", "type": kind, "value": value}


def is_export(fields: Mapping[str, Any]) -> bool:
    """Tell whether an object is a task, in the full format or in JSON-MIN."""
    return "annotation_id" in fields or isinstance(fields.get("data"), dict)


def from_tasks(source: object, tasks: Sequence[Mapping[str, Any]]) -> list[Example]:
    """Read each task's accepted annotation. Predictions that nobody checked are not labels."""
    if "data" not in tasks[0]:
        raise SimpleTagError(
            f"{source} is a JSON-MIN export, which has lost its relations. Export as full JSON."
        )
    skipped: Counter[str] = Counter()

    def parse(task: Mapping[str, Any]) -> Example | None:
        try:
            return _from_task(task, skipped)
        except (KeyError, TypeError, IndexError, AttributeError) as error:
            raise SimpleTagError(f"not shaped like a Label Studio task ({error!r})") from None

    places = ((f"task {task.get('id', at)}", task) for at, task in enumerate(tasks, 1))
    examples = [example for example in parse_all(source, places, parse) if example]
    for what, number in skipped.items():
        logger.warning("Left out %s %s.", number, what)
    return examples


def _from_task(task: Mapping[str, Any], skipped: Counter[str]) -> Example | None:
    annotations = [a for a in task.get("annotations") or () if not a.get("was_cancelled")]
    if not annotations:
        skipped["task(s) that were cancelled or not yet annotated"] += 1
        return None
    annotations.sort(key=lambda a: (bool(a.get("ground_truth")), a.get("updated_at") or ""))
    if len(annotations) > 1:
        skipped["annotation(s) that a later one, or the ground truth, replaces"] += (
            len(annotations) - 1
        )
    text, result = task["data"]["text"], annotations[-1]["result"]
    regions = {
        item["id"]: (item["value"]["labels"][0].lower(), _span(text, item["value"]))
        for item in result
        if item["type"] == "labels"
    }
    triplets: list[Triplet] = []
    unused = set(regions)
    for item in result:
        if item["type"] == "relation":
            ids, labels = [item["from_id"], item["to_id"]], item.get("labels") or ()
        elif item["type"] == "choices" and item.get("id") in regions:
            ids, labels = [item["id"]], item["value"]["choices"]
        else:
            continue
        linked = [regions[region] for region in ids]
        spans = dict(linked)
        words = " and ".join(repr(text[start:end]) for _, (start, end) in linked)
        if len(spans) != len(ids) or spans.keys() - {"aspect", "opinion"}:
            raise SimpleTagError(f"{words} must be labelled Aspect and Opinion")
        if len(labels) != 1:
            raise SimpleTagError(f"give the relation between {words} one sentiment")
        sentiment = parse_sentiment(next(iter(labels)))
        triplets.append(make_triplet(text, spans.get("aspect"), spans.get("opinion"), sentiment))
        unused -= {*ids}
    if unused:
        skipped["span(s) with neither a relation nor a sentiment of their own"] += len(unused)
    return {"text": text, "triplets": triplets}


def _span(text: str, value: Mapping[str, Any]) -> Span:
    """Offsets count UTF-16 units, or code points in some exports; the region's text settles it."""
    units = text.encode("utf-16-le")
    start, end = (
        len(units[: 2 * value[key]].decode("utf-16-le", "ignore")) for key in ("start", "end")
    )
    for first, last in ((start, end), (value["start"], value["end"])):
        words = text[first:last]
        stated = str(value.get("text") or words).replace("\\n", "\n")
        if words.strip() and stated in (words, words.strip()):
            return last - len(words.lstrip()), first + len(words.rstrip())
    raise SimpleTagError(
        f"{value.get('text')!r} is not at {value['start']}-{value['end']} of the text"
    )
