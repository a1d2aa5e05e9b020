"""Finding an episode: the curve, the filmstrip and the table."""
