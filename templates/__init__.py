"""Jinja2 templates: file skeletons and support code."""
