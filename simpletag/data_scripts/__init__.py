"""Labelled formats and public corpora, all read into one schema."""
