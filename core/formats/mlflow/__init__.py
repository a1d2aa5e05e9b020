"""The parts of MLflow's two stores: run descriptions, metric files, and a database read without touching it."""
