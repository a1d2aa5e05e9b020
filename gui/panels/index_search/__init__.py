"""The panel that imports datasets, runs index searches and shows what they find."""
