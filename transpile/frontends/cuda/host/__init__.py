"""What host code says about its launches."""
