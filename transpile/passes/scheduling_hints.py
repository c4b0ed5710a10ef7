"""A quick test, by a kernel's words alone, of whether `execution.needs_nvidia` could find anything in it.

It is apart from that analysis so that a HIP port, which needs no IR otherwise, does not pay for loading it.
"""

from collections.abc import Set

POLLING = ("atomic", "clock", "__ldcv")
"""How the names of built-ins start whose result can change while a thread does nothing."""
_LOOPS = ("for", "while", "goto")
_SECOND_ARMS = ("else", "?", "return", "break", "continue", "goto")


def may_need_nvidia(words: Set[str]) -> bool:
    """A spin takes a loop that polls. A split meeting takes a barrier or warp operation, and a branch with two arms."""
    polls = "volatile" in words or any(word.startswith(POLLING) for word in words)
    meets = any(word.startswith("__") and "sync" in word for word in words)
    return (polls and not words.isdisjoint(_LOOPS)) or (meets and not words.isdisjoint(_SECOND_ARMS))
