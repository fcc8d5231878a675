"""Run files: typed settings, with `key=value` overrides."""
