"""The official SemEval 2014, 2015 and 2016 XML. It labels aspects and no opinions."""

import logging
from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from ..errors import SimpleTagError
from ..triplets import Example
from .labels import parse_all, parse_triplet

logger = logging.getLogger(__name__)


def read_semeval_xml(path: Path) -> list[Example]:
    """Read each sentence. Labels that have no place in our schema are counted and shown."""
    try:
        sentences = list(ElementTree.fromstring(path.read_bytes()).iter("sentence"))
    except (ParseError, DefusedXmlException, ValueError, LookupError) as error:
        raise SimpleTagError(f"Can't read {path} as SemEval XML: {error}.") from None
    left_out: Counter[str] = Counter()

    def parse(sentence: Element) -> Example:
        text = sentence.findtext("text") or ""
        triplets = []
        for label in (*sentence.iter("aspectTerm"), *sentence.iter("Opinion")):
            aspect = label.get("term") or label.get("target") or "NULL"
            if aspect == "NULL":
                left_out["have no target"] += 1
            elif label.get("polarity") == "conflict":
                left_out["are marked conflict"] += 1
            else:
                offsets = {"aspect_start": label.get("from"), "aspect_end": label.get("to")}
                fields = {"aspect": aspect, "sentiment": label.get("polarity"), **offsets}
                # One target is listed once for each of its categories.
                if (triplet := parse_triplet(text, fields)) not in triplets:
                    triplets.append(triplet)
        return {"text": text, "triplets": triplets}

    examples = parse_all(path, ((f"sentence {s.get('id')}", s) for s in sentences), parse)
    for reason, number in left_out.items():
        logger.warning("Left out %s label(s) of %s that %s.", number, path, reason)
    return examples
