"""The entry point of a Hugging Face Inference Endpoint. It is uploaded beside the model."""

from typing import Any

from transformers import pipeline


class EndpointHandler:
    """Answers `{"inputs": text}` with triplets, and `{"inputs": [texts]}` with a list for each."""

    def __init__(self, path: str = ".") -> None:
        """Load the model and its own code from the repository."""
        self.extract = pipeline("aspect-sentiment", model=path, trust_remote_code=True)  # type: ignore[call-overload]

    def __call__(self, data: dict[str, Any]) -> Any:
        """Extract from one request."""
        if "inputs" not in data:
            raise ValueError('Send {"inputs": "a review"} or {"inputs": ["a review", ...]}.')
        return self.extract(data["inputs"])
