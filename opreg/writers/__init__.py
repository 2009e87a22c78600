"""Declarations out as registry YAML."""
