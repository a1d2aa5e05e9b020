"""Playing the checkpoints of Rollscope's own trainer."""
