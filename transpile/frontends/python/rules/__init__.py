"""The type rules of each dialect. They know nothing of syntax or of the IR."""
