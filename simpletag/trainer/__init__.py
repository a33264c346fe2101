"""Training, scoring and the recipes behind the recorded results."""
