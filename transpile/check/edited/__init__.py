"""What is looked for only in a port that a person has edited, even where its results agree."""
