"""How the command's time and memory grow with its input. Run it on an idle Linux machine.

python -m benchmarks.scale
"""

import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from simpletag import Extractor
from simpletag.data_scripts.corpora import AMAZON_DOMAINS, load_unlabelled

from .recorded import RESULTS, write_json
from .speed import seconds, write_texts

# getrusage would count the memory of this process, which a child inherits until it starts.
REPORT_MEMORY = (
    "import sys; from simpletag.cli import main; assert not main(sys.argv[1:]);"
    "print(open('/proc/self/status').read())"
)


def measure(texts, scratch):
    source, start = write_texts(scratch / "in.jsonl", texts), time.perf_counter()
    # A table would repeat the long review on each of its triplets' rows.
    output = scratch / ("out.csv" if len(texts) > 1 else "out.jsonl")
    command = [sys.executable, "-c", REPORT_MEMORY, "extract", source, "-o", output]
    status = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    megabytes = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
    return {"seconds": time.perf_counter() - start, "megabytes": megabytes}


def main():
    # One short sentence a row is the worst case for the cost of reading and writing.
    reviews = (text for domain in AMAZON_DOMAINS for _, text in load_unlabelled(domain))
    sentences = {s for text in reviews for s in re.split(r"(?<=[.!?]) ", text) if 0 < len(s) < 40}
    rows = random.Random(0).choices(sorted(sentences), k=200_000)
    extractor = Extractor()
    inputs = {
        "20,000 rows": rows[:20_000],
        "200,000 rows": rows,
        "One review of 100,000 characters": [" ".join(rows)[:100_000]],
        "One review of 1,000,000 characters": [" ".join(rows)[:1_000_000]],
    }
    with tempfile.TemporaryDirectory() as scratch:
        result = {"Extractor seconds, 20,000 rows": seconds(extractor, rows[:20_000])}
        result["command"] = {name: measure(texts, Path(scratch)) for name, texts in inputs.items()}
    write_json(RESULTS / "scale.json", result)
    print(result)


if __name__ == "__main__":
    main()
