"""TOML rules: built-ins, reserved names, host APIs and diagnostics."""
