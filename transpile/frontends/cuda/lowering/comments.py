"""The user's comments and blank lines, and which code each belongs to."""

import re
from bisect import bisect_left
from collections.abc import Container
from itertools import islice, takewhile
from textwrap import dedent, fill

from transpile import ir
from transpile.frontends.cuda.clang import headers
from transpile.frontends.cuda.clang.text import SourceFile, Token
from transpile.frontends.cuda.clang.tree import FUNCTIONS, Kind, Node
from transpile.frontends.cuda.clang.unit import Extent, Unit
from transpile.frontends.cuda.lowering.switches import resolved_switches

BLANK_LINE = ir.Comment("")

_WIDTH = 120
_FEW_WORDS = 40
"""The comments on the lines of one statement are joined if they have no more letters than this."""
_BLANK_LINE = re.compile(rb"\n[ \t\r]*\n")
_GAP = re.compile(rb"[ \t\r]*\n[ \t\r]*\n")
_BLOCK = re.compile(r"/\*(?P<doxygen>\*(?![*/])<?|!<?)?(?P<first>.*?)(?:\r?\n(?P<rest>(?s:.*?)))?(?:\*/)?")
_MARKER = re.compile(r"^//[/!]?<? *", re.MULTILINE)
_CLASSES = (Kind.STRUCT_DECL, Kind.CLASS_DECL, Kind.UNION_DECL)
_INCLUDE = re.compile(rb"[ \t\r]*\n[ \t]*#[ \t]*include")
_CODE = re.compile(r"^\s*#\s*(include|define|if|endif)|[;{}]\s*$")
_LICENCE = re.compile("copyright|licen[cs]e", re.IGNORECASE)
_CREDIT = re.compile(r"(based on|(adapted|derived|taken) from)[^.]*http", re.IGNORECASE)
_EXPLAINED = tuple(str(headers.DEVICE / "transpile" / folder) for folder in ("textures", "curand"))
"""Those of our headers whose code fills much of a port, and so keeps the comments above its declarations."""
_LEADING_STAR = re.compile(r"^[ \t]*\*\*?(?!\*)", re.MULTILINE)


class Comments:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self.bodies: set[Extent] = set()
        """Of the functions that have been read."""
        self._by_file: dict[SourceFile, list[Token]] = {}
        self._opening = list(takewhile(lambda token: token.kind == "comment", unit.main.tokens))
        self._file_comment = self._opening
        self._credits: dict[SourceFile, list[list[Token]]] = {}
        self._gather_credits(unit.main)

    def opening(self) -> str:
        """What opens the file, less what has turned out to describe a kernel just below it, and any later credits."""
        main = self._unit.main
        runs = _runs(main, self._file_comment)
        if len(runs) > 1 and _heads_includes(main, runs[-1]):
            runs.pop()
        runs += (run for credits in self._credits.values() for run in credits)
        paragraphs = list(dict.fromkeys(filter(None, map(_words, runs))))
        if switches := ", ".join(resolved_switches(self._unit, self.bodies)):
            note = f"Only the chosen branch of each #if on {switches} is here. For another, port again with -D."
            paragraphs.append(fill(note, _WIDTH, initial_indent="// ", subsequent_indent="// "))
        return "\n\n".join(paragraphs)

    def of(self, declaration: Node) -> str:
        """The comments above a declaration.

        But for a function, the text's last line is the comment that ends the declaration's own line, and may be empty.
        The text opens with an empty line if one stood above it.
        """
        if declaration.is_ours and not declaration.written.file.name.startswith(_EXPLAINED):
            return ""
        file, start, end = self._unit.extent(declaration.cursor)
        if declaration.kind in FUNCTIONS and file not in self._credits and not file.ours:
            self._gather_credits(file)
        if (template := declaration.template) and template.written == declaration.written:
            start = min(start, self._unit.extent(template.cursor).start)
        above = self._above(file, start)
        if declaration.has(Kind.CUDAGLOBAL_ATTR) and not _LICENCE.search(_words(above)):
            self._file_comment = [token for token in self._file_comment if token not in above]
        else:
            above = [token for token in above if token not in self._opening]
        if declaration.kind not in FUNCTIONS:
            whole = _end_of_fields(file, end) if declaration.kind is Kind.FIELD_DECL else end
            last = [] if declaration.kind in _CLASSES else self.after(file, whole)
            *earlier, remark = _words(last + (self.continuing(file, last[0]) if last else [])).split("\n")
            goes_above = bool(earlier) or whole > end
            lines = (_words(above), *earlier, remark) if goes_above else (_words(above),)
            gap = "\n" * _follows_blank_line(file, above[0].start if above else start)
            return gap + "".join(f"{line}\n" for line in lines if line) + ("" if goes_above else remark)
        own = _words(above + self._in_head(declaration, file, start))
        if file.ours:
            return own
        return "\n\n".join(filter(None, (*self._alone_before(file, above[0].start if above else start), own)))

    def beside(self, parameter: Node) -> str:
        return "" if parameter.is_ours else _words(self._beside(parameter))

    def between(self, file: SourceFile, start: int, end: int) -> list[Token]:
        """The comments that begin in a range, but for those on a conditional or in code that it left out."""
        if file not in self._by_file:
            hidden = {t for s in self._unit.skipped if s.file is file for t in file.tokens_between(s.start, s.end)}
            lines = {file.line_of(each.start) for each in file.directives if each.name in ("else", "endif")}
            kept = (token for token in file.tokens if token.kind == "comment" and token not in hidden)
            self._by_file[file] = [token for token in kept if file.line_of(token.start) not in lines]
        comments = self._by_file[file]
        first, last = (bisect_left(comments, offset, key=lambda token: token.start) for offset in (start, end))
        return comments[first:last]

    def after(self, file: SourceFile, end: int, separators: tuple[str, ...] = (";", ",")) -> list[Token]:
        """The comment that follows some code on its line, with nothing but separators between."""
        index = file.token_index(end)
        for token in file.tokens[index : index + 3]:
            if file.line_of(token.start) != file.line_of(end) or token.text not in separators:
                return [token] if token.kind == "comment" and file.line_of(token.start) == file.line_of(end) else []
        return []

    def continuing(self, file: SourceFile, comment: Token) -> list[Token]:
        """The comments that stand alone right under one that ends a line of code."""
        found, column = [comment], _column(file, comment)
        for token in islice(file.tokens, file.token_index(comment.start) + 1, None):
            is_next = token.kind == "comment" and file.line_of(token.start) == file.line_of(found[-1].end) + 1
            if not is_next or _column(file, token) != column:
                break
            found.append(token)
        return found[1:]

    def _gather_credits(self, file: SourceFile) -> None:
        """Those that stand apart at the left margin, and so belong to no one function."""
        tokens = self.between(file, 0, len(file.data))
        runs = _runs(file, [token for token in tokens if not _column(file, token) and token not in self._opening])
        patterns = (_CREDIT, _LICENCE) if file is self._unit.main else (_CREDIT,)
        apart = (run for run in runs if _GAP.match(file.data, run[-1].end))
        self._credits[file] = [run for run in apart if any(pattern.search(_words(run)) for pattern in patterns)]
        self._opening = [*self._opening, *(token for run in self._credits[file] for token in run)]

    def _above(self, file: SourceFile, start: int) -> list[Token]:
        index = file.token_index(start)
        while index and file.line_of(file.tokens[index - 1].start) == file.line_of(start):
            index -= 1
            if file.tokens[index].text in (";", "{", "}", "(", ","):
                return []
        found: list[Token] = []
        # One blank line may part a comment from what it describes, but not from the rest of itself.
        while index and (token := file.tokens[index - 1]).kind == "comment" and _starts_line(file, token):
            gap = file.line_of(file.tokens[index].start) - file.line_of(token.end)
            if gap > (1 if found or token in self._opening else 2):
                break
            found.append(token)
            index -= 1
        return found[::-1]

    def _alone_before(self, file: SourceFile, start: int) -> list[str]:
        """The comments between a place and the code before it, such as a section's heading."""
        index = file.token_index(file.line_starts[file.line_of(start) - 1])
        if file.tokens[index].start != start:
            return []
        end = index
        while index and (token := file.tokens[index - 1]).kind == "comment" and _starts_line(file, token):
            if token in self._opening:
                break
            index -= 1
        return [_words(run) for run in _runs(file, file.tokens[index:end]) if not _is_dead_code(_words(run))]

    def _in_head(self, function: Node, file: SourceFile, start: int) -> list[Token]:
        """Those among a function's parameters that end no parameter's line."""
        if function.body is None:
            return []
        tokens = self.between(file, start, self._unit.extent(function.body.cursor).start)
        beside = {token for parameter in function.arguments for token in self._beside(parameter)} if tokens else ()
        return [token for token in tokens if token not in beside]

    def _beside(self, parameter: Node) -> list[Token]:
        file, _, end = self._unit.extent(parameter.cursor)
        return [token for token in self.after(file, end, (",", ")")) if "\n" not in token.text]


class Reader:
    """Hands out the comments of one function's body in order, each once."""

    def __init__(self, comments: Comments, body: Node) -> None:
        self._comments, self._unit = comments, body.tree.unit
        self._file, self._offset, _ = extent = self._unit.extent(body.cursor)
        comments.bodies.add(extent)

    def before(self, statement: Node) -> list[ir.Comment]:
        file, start = self._unit.position(statement.location)
        return self._up_to(start) if file is self._file else []

    def before_end(self, block: Node) -> list[ir.Comment]:
        file, _, end = self._unit.extent(block.cursor)
        return self._up_to(end - 1) if file is self._file else []

    def after(self, statement: Node) -> list[ir.Comment]:
        """Those still left inside a statement, and the one that ends its line."""
        file, _, end = self._unit.extent(statement.cursor)
        if file is not self._file or file.ours or end <= self._offset:
            return []
        inside, last = self._comments.between(file, self._offset, end), self._comments.after(file, end)
        more = self._comments.continuing(file, last[0]) if last else []
        self._offset = (last + more)[-1].end if last else end
        words = _words(inside + last)
        if len(words) <= _FEW_WORDS and not any(_starts_line(file, token) or "\n" in token.text for token in inside):
            first, *others = words.split("\n")
            words = ", ".join((first, *(_MARKER.sub("", other) for other in others)))
        whole = "\n".join(filter(None, (words, _words(more))))
        return [ir.Comment(whole, trailing="\n" not in words)] if whole else []

    def skip(self, statement: Node) -> None:
        self.after(statement)

    def _up_to(self, end: int) -> list[ir.Comment]:
        if self._file.ours or end <= self._offset:
            return []
        found: list[ir.Comment] = []
        run: list[Token] = []
        tokens = self._comments.between(self._file, self._offset, end)
        if tokens and self._ends_a_head(tokens[0], end):
            remark = [tokens[0], *self._comments.continuing(self._file, tokens[0])]
            found.append(ir.Comment(_words(remark), trailing=True))
            tokens, self._offset = tokens[len(remark) :], remark[-1].end
        for token in (*tokens, None):
            blank = _BLANK_LINE.search(self._file.data, self._offset, token.start if token else end)
            if (blank or token is None) and (words := _words(run)):
                found.append(ir.Comment(words))
                run = []
            if blank:
                found.append(BLANK_LINE)
            if token:
                run.append(token)
            self._offset = token.end if token else end
        return found

    def _ends_a_head(self, comment: Token, end: int) -> bool:
        """As in `if (n) {  // why`, where it does not describe the statement that starts at `end`."""
        before = self._file.tokens[self._file.token_index(comment.start) - 1].text
        is_last = self._file.line_of(end) > self._file.line_of(comment.end) == self._file.line_of(comment.start)
        return is_last and before in ("{", ")", "else") and not _starts_line(self._file, comment)


def without_remarks_on(variables: Container[str], body: ir.Body) -> ir.Body:
    """Less the one-line comments above and beside the declarations of variables that the port will not have."""
    marks = [False, *(isinstance(each, ir.Declare) and each.variable.name in variables for each in body), False]

    def goes(position: int, statement: ir.Stmt) -> bool:
        if not isinstance(statement, ir.Comment) or len(statement.text.splitlines()) != 1:
            return False
        return marks[position if statement.trailing else position + 2]

    return tuple(statement for position, statement in enumerate(body) if not goes(position, statement))


def _runs(file: SourceFile, comments: list[Token]) -> list[list[Token]]:
    """Those with no blank line between them."""
    runs: list[list[Token]] = []
    for token in comments:
        if not runs or file.line_of(token.start) > file.line_of(runs[-1][-1].end) + 1:
            runs.append([])
        runs[-1].append(token)
    return runs


def _heads_includes(file: SourceFile, run: list[Token]) -> bool:
    """As `// System includes` does. The port has none of them."""
    words = _words(run)
    is_short = len(_MARKER.sub("", words).strip("/*-=\n").splitlines()) <= 2 and not _LICENCE.search(words)
    is_attached = _INCLUDE.match(file.data, run[-1].end)
    return is_short and bool(is_attached or re.search(r"\b(includes?|headers?)\b", words, re.IGNORECASE))


def _is_dead_code(words: str) -> bool:
    lines = [line for line in _MARKER.sub("", words).splitlines() if line.strip()]
    return 2 * sum(bool(_CODE.search(line)) for line in lines) > len(lines)


def _end_of_fields(file: SourceFile, end: int) -> int:
    """Where the last field of a declaration ends on this line, as in `int width, height;  // in pixels`."""
    following = (file.tokens[index] for index in range(file.token_index(end), len(file.tokens)))
    line = takewhile(lambda token: token.kind != "comment" and b"\n" not in file.data[end : token.start], following)
    return max((token.end for token in takewhile(lambda token: token.text != ";", line)), default=end)


def _follows_blank_line(file: SourceFile, offset: int) -> bool:
    line = file.line_of(offset)
    return line > 1 and not file.data[file.line_starts[line - 2] : file.line_starts[line - 1]].strip()


def _column(file: SourceFile, token: Token) -> int:
    return token.start - file.line_starts[file.line_of(token.start) - 1]


def _starts_line(file: SourceFile, token: Token) -> bool:
    return not file.text(file.line_starts[file.line_of(token.start) - 1], token.start).strip()


def _words(tokens: list[Token]) -> str:
    """Comments as `//` lines."""
    lines: list[str] = []
    for token in tokens:
        lines += _lines_of_block(block) if (block := _BLOCK.fullmatch(token.text)) else token.text.splitlines()
    return "\n".join(line.rstrip() for line in lines)


def _lines_of_block(block: re.Match[str]) -> list[str]:
    """One for Doxygen stays one."""
    marker = "//" + (block["doxygen"] or "").replace("*", "/")
    text = (block["rest"] or "").expandtabs(4)
    has_margin = all(line.lstrip().startswith("*") for line in text.splitlines() if line.strip())
    rest = dedent(_LEADING_STAR.sub(" ", text) if has_margin else text).splitlines()
    lines = "\n".join(map(str.rstrip, (block["first"].strip(), *rest))).strip("\n").splitlines()
    return [
        marker + line.strip() if set(line.strip()) == {"*"} else f"{marker} {line}"
        for line in lines
        if line.strip() != "*"
    ]
