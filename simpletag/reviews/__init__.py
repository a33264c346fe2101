"""Tables of reviews in and out, their summary and the report."""
