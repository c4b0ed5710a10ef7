"""Porting files and folders on disk: settings, finding sources, writing ports, manifests and launchers."""
