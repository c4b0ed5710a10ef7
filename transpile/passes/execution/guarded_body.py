"""Collects a masked body, putting neighbouring statements under one `if`."""

from dataclasses import replace

from transpile import ir


class GuardedBody:
    def __init__(self) -> None:
        self._done: list[ir.Stmt] = []
        self._comments: list[ir.Stmt] = []
        self._guard: ir.Expr | None = None
        self._guarded: list[ir.Stmt] = []

    @property
    def guard_declares(self) -> bool:
        """Whether ending the current guard would end a variable's scope."""
        return any(isinstance(statement, ir.Declare | ir.DeclareConstant) for statement in self._guarded)

    def add(self, *statements: ir.Stmt, guard: ir.Expr | None = None) -> None:
        if guard != self._guard:
            self.end_guard()
            self._guard = guard
            if guard and self._comments[:1] == [ir.Comment("")]:  # A blank line belongs before the `if`.
                self._done.append(self._comments.pop(0))
        (self._guarded if guard else self._done).extend((*self._comments, *statements))
        self._comments.clear()

    def comment(self, comment: ir.Comment) -> None:
        """A comment stays with the statement that it stood before or beside."""
        if comment.trailing and not self._comments:
            (self._guarded if self._guard else self._done).append(comment)
        else:
            self._comments.append(comment)

    def end_guard(self) -> None:
        """The guard must be tested again, because it may have changed."""
        if self._guard:
            match self._guarded:
                case [ir.If(condition, _, ()) as only]:
                    both = ir.Binary(ir.Op.LOGICAL_AND, self._guard, condition, ir.BOOL)
                    self._done.append(replace(only, condition=both))
                case _:
                    self._done.append(ir.If(self._guard, tuple(self._guarded), span=self._guarded[0].span))
        self._guard, self._guarded = None, []

    def finish(self) -> ir.Body:
        self.add()
        return tuple(self._done)
