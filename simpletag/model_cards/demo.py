"""A Gradio page that highlights aspects and opinions, with an HTTP API."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import gradio

from ..errors import SimpleTagError
from ..inference.extractor import Extractor
from ..samples import SAMPLE_SENTENCES
from ..triplets import Triplet, span_of

_COLOURS = {"aspect": "blue", "positive": "green", "neutral": "gray", "negative": "red"}
_COLUMNS = ("aspect", "opinion", "sentiment", "score")


def highlights(text: str, triplets: Sequence[Triplet]) -> list[tuple[str, str | None]]:
    """Cut the text into labelled pieces. Where spans overlap, the aspect shows."""
    labels: list[str | None] = [None] * len(text)
    for role in ("opinion", "aspect"):
        for triplet in triplets:
            if span := span_of(triplet, role):
                is_paired_aspect = role == "aspect" and triplet["opinion"] is not None
                label = "aspect" if is_paired_aspect else triplet["sentiment"]
                labels[span[0] : span[1]] = [label] * (span[1] - span[0])
    runs = groupby(zip(text, labels, strict=True), key=lambda pair: pair[1])
    return [("".join(character for character, _ in run), label) for label, run in runs]


def build_demo(extractor: Extractor) -> gradio.Blocks:
    """Lay out the page. Its API endpoint is `/extract`."""

    def extract(text: str) -> list[dict[str, Any]]:
        try:
            return extractor(text)
        except SimpleTagError as error:
            raise gradio.Error(str(error), print_exception=False) from None

    def show(text: str) -> tuple[Any, Any]:
        triplets = extract(text)
        return highlights(text or "", triplets), [
            [t[name] or "-" for name in _COLUMNS] for t in triplets
        ]

    with gradio.Blocks(title="simpletag", analytics_enabled=False) as demo:
        gradio.Markdown("# What does this reviewer like and dislike?")
        review = gradio.Textbox(SAMPLE_SENTENCES[0], label="Review", lines=3)
        button = gradio.Button("Find opinions", variant="primary")
        outputs = [
            gradio.HighlightedText(label="Aspects and opinions", color_map=_COLOURS),
            gradio.Dataframe(headers=list(_COLUMNS), datatype=["str", "str", "str", "number"]),
        ]
        gradio.Examples(
            list(SAMPLE_SENTENCES), review, outputs, show, run_on_click=True, cache_examples=False
        )
        gradio.on(
            [button.click, review.submit, demo.load],
            show,
            review,
            outputs,
            api_visibility="private",
        )
        gradio.api(extract, api_name="extract")
    return demo


def serve(extractor: Extractor, host: str, port: int | None = None) -> None:
    """Run the page with local fonts, and never through Gradio's public tunnel."""
    theme = gradio.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    build_demo(extractor).launch(
        server_name=host, server_port=port, share=False, theme=theme, ssr_mode=False
    )
