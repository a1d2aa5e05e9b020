"""The log of what repeats each episode. All but `reader` need only numpy, so that a cluster can write it."""
