"""The well-known families of environments: their packages, and the wrappers with which they are usually trained."""
