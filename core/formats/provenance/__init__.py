"""Where runs record their code, packages and command line."""
