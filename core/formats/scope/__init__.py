"""The `scope/` folder that DreamerV3 writes."""
