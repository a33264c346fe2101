"""Model cards, publishing and serving."""
