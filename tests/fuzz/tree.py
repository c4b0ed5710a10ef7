"""Generated code as a tree of statements, so that it can be shrunk."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Code:
    head: str
    body: tuple["Code", ...] = ()
    tail: str = ""
    needed: bool = False
    """Removing it could leave the kernel undefined."""

    def lines(self):
        yield self.head
        for statement in self.body:
            yield from (f"    {line}" for line in statement.lines())
        if self.tail:
            yield self.tail

    def __str__(self):
        return "\n".join(self.lines()) + "\n"

    def smaller(self):
        """Versions with one statement less, the outermost first."""
        for at, statement in enumerate(self.body):
            if not statement.needed:
                yield replace(self, body=self.body[:at] + self.body[at + 1 :])
        for at, statement in enumerate(self.body):
            for inner in statement.smaller():
                yield replace(self, body=(*self.body[:at], inner, *self.body[at + 1 :]))


def shrink(code, still_fails):
    """The smallest version found that still fails."""
    tried = 0
    while (candidate := next((c for at, c in enumerate(code.smaller()) if at >= tried), None)) is not None:
        if still_fails(candidate):
            code = candidate
        else:
            tried += 1
    return code
