"""Tables of a language model's prompts, answers and rewards. Opening a run only lists their files."""
