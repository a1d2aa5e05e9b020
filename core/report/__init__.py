"""One HTML file that shows some runs to someone without Rollscope."""
