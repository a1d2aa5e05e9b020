# The tools are those that `make install` put into .venv, so they are the versions that CI runs.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        language: system
        entry: .venv/bin/ruff check --fix
        types: [python]
      - id: ruff-format
        name: ruff format
        language: system
        entry: .venv/bin/ruff format
        types_or: [python, markdown]
      - id: types
        name: mypy and the import contracts
        language: system
        entry: make lint
        files: ^(core/|gui/|[^/]+\.py$|pyproject\.toml$)
        pass_filenames: false
