"""`Extractor` and its engines."""
