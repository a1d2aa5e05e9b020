"""Tables of a language model's prompts, answers and rewards, which are shown as text."""
