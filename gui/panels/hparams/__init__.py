"""The hparams of several runs, side by side."""
