"""Index search: finding an expression over image bands, like NDVI, that separates a target from the rest."""
