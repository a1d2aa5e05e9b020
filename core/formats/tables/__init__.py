"""Tables of any origin: CSV and its kin, JSON Lines, and turning their columns into curves."""
