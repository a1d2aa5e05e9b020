"""JSON and YAML configs."""
