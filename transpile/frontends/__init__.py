"""Source to IR. A front end knows no target."""
