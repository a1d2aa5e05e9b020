"""Playing plain weights. A loader describes the network that its library builds, and nothing is unpickled."""
