"""A lab's additions to Rollscope. Nothing is imported here, so that reading logs does not load torch."""
