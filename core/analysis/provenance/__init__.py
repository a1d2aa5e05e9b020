"""What differs between two runs: config, command line, code and packages."""
