"""The episodes of a dataset: their pictures, their table, an overview, and the user's marks."""
