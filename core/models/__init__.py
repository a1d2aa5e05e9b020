"""The model catalog: networks, action distributions and preprocessors."""
