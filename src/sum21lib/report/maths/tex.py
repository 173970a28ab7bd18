"""Find formulas as Jupyter does, and restate MathJax's TeX in the part of it that pandoc reads."""

import re
from collections.abc import Iterator
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple

from sum21lib.errors import InputError
from sum21lib.report.faults import PREFLIGHT

CLOSERS = {"$": "$", "$$": "$$", r"\(": r"\)", r"\[": r"\]", r"\\(": r"\\)", r"\\[": r"\\]"}
OPENER = r"(?P<open>\$\$?|\\begin\s*\{[a-zA-Z]+\*?\}|%s)|(?P<whole>\\(?:eq)?ref\{[^{}]*\})|\\."
IN_HTML = re.compile(OPENER % r"\\[(\[]")
CODE = r"(?ms:^[ >]*(?P<fence>`{3,}|~{3,})[^`\n]*\n.*?(?:^[ >]*(?P=fence)|\Z))"
CODE += r"|(?<!`)(?P<ticks>`+)(?!`)[^\n]*?(?<!`)(?P=ticks)(?!`)|"
IN_MARKDOWN = re.compile(CODE + OPENER % r"\\\\?[(\[]")
INSIDE = re.compile(r"`[^`\n]*`|\$\$?|\\(?:begin|end)\s*\{[^{}]*\}|\\\\?[)\]]|\\.|[{}]|\n[ \t]*\n")
TOKEN = re.compile(r"%[^\n]*|\\(?:begin|end)\s*\{[^{}]*\}|\\[a-zA-Z]+|\\.|#\d|\s+|.", re.DOTALL)
LONGEST_EXPANSION = 200_000
DEEPEST_NESTING = 40

ALIGNED = {"align", "aligned", "alignat", "alignedat", "flalign", "eqnarray", "split"}
STACKED = {"equation", "displaymath", "math", "gather", "gathered", "multline"}
KINDS = dict.fromkeys(ALIGNED, "aligned") | dict.fromkeys(STACKED, "gathered")
KINDS |= {"subarray": "array", "dcases": "cases"}
SWITCHES = {rf"\{font}": rf"\math{font}" for font in ("rm", "bf", "it", "cal", "sf", "tt", "scr")}
INFIXES = {r"\over": r"\frac{%s}{%s}", r"\choose": r"\binom{%s}{%s}"}
INFIXES[r"\atop"] = r"\begin{matrix}%s\\%s\end{matrix}"
SKIPS = {r"\hspace", r"\mspace", r"\hskip", r"\mskip", r"\kern", r"\mkern"}
EMS = {"em": 1, "ex": 0.43, "mu": 1 / 18, "pt": 0.1, "px": 0.07, "mm": 0.28, "cm": 2.8, "in": 7.2}
TEXTS = {rf"\text{font}": rf"\text{font}" for font in ("", "bf", "it", "sf", "tt")}
TEXTS |= dict.fromkeys((r"\mbox", r"\hbox", r"\textrm", r"\textnormal", r"\textup"), r"\text")
TEXTS |= {r"\emph": r"\textit", r"\textsc": r"\text"}
BOLD = {each: chr(ord("𝐀") + n) for n, each in enumerate(ascii_uppercase + ascii_lowercase)}
SIZED = re.compile(r"\\[bB]igg?[lr]?")
DEFINERS = {r"\newcommand", r"\renewcommand", r"\providecommand", r"\def", r"\let"}
DEFINERS |= {r"\DeclareMathOperator"}
BUILT_IN = "\0"
"""Marks a command that keeps its first meaning, as \\let asks."""
COLOR_START, COLOR_END = "\ue000", "\ue001"
"""pandoc drops colours, so these marks carry them through it as text."""

# What changes only size or spacing is dropped.
NOTHING = """tiny Tiny scriptsize footnotesize small normalsize large Large LARGE huge Huge nonumber
notag hfill hfil strut mathstrut allowbreak nobreak hline hdashline relax mit smash rlap llap clap
mathrlap mathllap mathclap vcenter displaylimits noindent centering boldmath mathnormal mathinner"""
SYNONYMS = r"""
\def\newline{\\} \def\cr{\\} \def\space{\ } \def\enspace{\ } \def\nobreakspace{\ } \def\>{\:}
\def\thinspace{\,} \def\medspace{\:} \def\thickspace{\;} \def\negthinspace{\!}
\def\Bbb{\mathbb} \def\mathbbm{\mathbb} \def\frak{\mathfrak} \def\bold{\mathbf}
\def\cfrac{\dfrac} \def\fbox#1{\boxed{\text{#1}}} \def\sp{^} \def\sb{_} \def\lt{<} \def\gt{>}
\def\require#1{} \def\vspace#1{} \def\vphantom#1{} \def\hphantom{\phantom} \def\cline#1{}
\def\href#1{} \def\class#1{} \def\style#1{} \def\cssId#1{}
\def\textcolor#1#2{{\color{#1}#2}} \def\colorbox#1#2{\boxed{\text{#2}}}
\def\LaTeX{\text{LaTeX}} \def\TeX{\text{TeX}} \def\dotso{\dots} \def\dotsm{\cdots}
\def\matrix#1{\begin{matrix}#1\end{matrix}} \def\pmatrix#1{\begin{pmatrix}#1\end{pmatrix}}
\def\cases#1{\begin{cases}#1\end{cases}} \def\eqalign#1{\begin{aligned}#1\end{aligned}}
\def\displaylines#1{\begin{gathered}#1\end{gathered}} \def\shoveleft{} \def\shoveright{}
\def\bra#1{\langle#1|} \def\ket#1{|#1\rangle} \def\braket#1{\langle#1\rangle}
\def\dbinom{\binom} \def\tbinom{\binom} \def\bigm{\big} \def\Bigm{\Big} \def\biggm{\bigg}
\def\intop{\int} \def\smallint{\int} \def\ldotp{.} \def\thickapprox{\approx} \def\thicksim{\sim}
\def\S{\text{§}} \def\P{\text{¶}} \def\And{\&} \def\degree{°} \def\enskip{\ } \def\negmedspace{\!}
\def\textunderscore{\_} \def\textdollar{\$} \def\textbackslash{\backslash} \def\*{} \def\/{}
\def\cancelto#1#2{\cancel{#2}^{#1}} \def\enclose#1#2{\boxed{#2}} \newcommand\bbox[2][]{\boxed{#2}}
\def\xRightarrow#1{\overset{#1}{\Longrightarrow}} \def\sideset#1#2#3{{}#1#3\nolimits#2}
\def\argmax{\operatorname*{arg\,max}} \def\argmin{\operatorname*{arg\,min}}
"""

Tokens = list[Any]
"""Strings, and a list for each group in braces."""


class FormulaSpan(NamedTuple):
    start: int
    end: int
    tex: str
    display: bool


class Macro(NamedTuple):
    arguments: int
    body: list[str]
    default: list[str] | None = None


class FormulaLines(NamedTuple):
    """A formula's lines, each with its tag or "", and whether & aligns them."""

    lines: list[str]
    tags: list[str]
    aligned: bool


def find(text: str, markdown: bool = False) -> Iterator[FormulaSpan]:
    position = 0
    while opened := (IN_MARKDOWN if markdown else IN_HTML).search(text, position):
        position, opener = opened.end(), opened["open"]
        if opened["whole"]:
            yield FormulaSpan(*opened.span(), opened[0], False)
        elif opener and (closed := _closing(text, opened)):
            tex = text[position : closed.start()]
            if opener not in CLOSERS:
                tex = opener + tex + closed[0]
            elif opener == "$" and re.fullmatch(
                r"\d.*[\s/–-]\$\d", text[position : closed.end() + 1]
            ):
                continue  # Prices: $5 or $10.
            elif markdown and opener in (r"\(", r"\[") and not re.search(r"[\\^_=]|^\s", tex):
                continue  # Escaped brackets: \[1\].
            position = closed.end()
            yield FormulaSpan(opened.start(), position, tex, opener[-1] != "(" and opener != "$")


def _closing(text: str, opened: re.Match[str]) -> re.Match[str] | None:
    opener = "".join(opened[0].split())
    closer = CLOSERS.get(opener, opener.replace("begin", "end", 1))
    if text.find(closer[:4], opened.end()) < 0:
        return None
    braces, environments, unbalanced = 0, int(opener not in CLOSERS), None
    for found in INSIDE.finditer(text, opened.end()):
        mark = "".join(found[0].split())
        environments += mark.startswith(r"\begin{") - mark.startswith(r"\end{")
        braces = max(0, braces + (mark == "{") - (mark == "}"))
        if closer == "$" and mark == "$$":  # Two formulas that touch.
            found, mark = INSIDE.match(text, found.start(), found.start() + 1) or found, "$"
        if mark == closer and (opener in CLOSERS or environments <= 0):
            if not braces:
                return found
            unbalanced = unbalanced or found
        elif not mark and environments <= 0:
            break
    return unbalanced


class TexReader:
    """Reads a document's formulas in order, and keeps their macros and labels."""

    def __init__(self) -> None:
        self.macros = {f"\\{name}": Macro(0, []) for name in NOTHING.split()}
        self.labels: dict[str, str] = {}
        self.numbered = 0
        self.expand(SYNONYMS)

    def expand(self, tex: str) -> Tokens:
        stack = _tokens(tex)[::-1]
        done: list[str] = []
        added = 0
        while stack:
            token = stack.pop()
            if token in DEFINERS:
                self._define(token, stack)
            elif (macro := self.macros.get(token)) is not None:
                given = []
                if macro.default is not None:
                    given.append(_optional(stack) or macro.default)
                given += [_argument(stack) for _ in range(macro.arguments - len(given))]
                named = {f"#{number}": each for number, each in enumerate(given, 1)}
                body = [each for part in macro.body for each in named.get(part, [part])]
                if (added := added + len(body)) > LONGEST_EXPANSION:
                    raise InputError("a macro calls itself without end")
                stack += reversed(body)
            else:
                done.append(token.removeprefix(BUILT_IN))
        return _grouped(done)

    def _define(self, definer: str, stack: list[str]) -> None:
        name = "".join(_argument(stack)).strip()
        star, name = ([name], "".join(_argument(stack))) if name == "*" else ([], name)
        if definer == r"\DeclareMathOperator":
            self.macros[name] = Macro(0, [r"\operatorname", *star, "{", *_argument(stack), "}"])
        elif definer == r"\let":
            old = "".join(_argument(stack))
            old = "".join(_argument(stack)) if old == "=" else old
            self.macros[name] = self.macros.get(old, Macro(0, [BUILT_IN + old]))
        elif definer == r"\def":
            count = 0
            while stack and stack[-1] != "{":
                count += stack.pop().startswith("#")
            self.macros[name] = Macro(count, _argument(stack))
        else:
            digit = "".join(_optional(stack) or "0").strip()
            count, default = int(digit) if re.fullmatch("[0-9]", digit) else 0, _optional(stack)
            self.macros[name] = Macro(count, _argument(stack), default)

    def lines(self, tex: str) -> FormulaLines:
        tokens, aligned = _stripped(self.expand(tex)), False
        lines: list[Tokens] = [[]]
        # The environments that wrap the whole formula, but for its tag, give it its lines.
        depth, outer, in_threes = 0, True, False
        for place, token in enumerate(tokens):
            opens, name = _environment(token)
            if name in ALIGNED | STACKED and opens and outer and _ends_all(tokens[place:]):
                if name.endswith("at"):
                    tokens[place + 1] = " "
                aligned |= name in ALIGNED
                in_threes |= name == "eqnarray"
            elif token == r"\\" and not depth:
                lines.append([token])
            elif token == "&" and in_threes and not depth and "&" in lines[-1]:
                pass  # eqnarray's `a &=& b` is align's `a &= b`.
            elif depth or opens or not name:
                depth += _nesting(token)
                lines[-1].append(token)
                aligned |= token == "&" and not depth
                outer &= token == " " or _is_label(tokens, place)
        tags = [self._tag(line) for line in lines]
        texts = [_plain(line) for line in lines]
        kept = [(text, tag) for text, tag in zip(texts, tags, strict=True) if text.strip() or tag]
        return FormulaLines([text for text, _ in kept], [tag for _, tag in kept], aligned)

    def _tag(self, line: Tokens) -> str:
        """Takes the tag and the labels out of a line. A label alone gets the next number."""
        tag, labels, shape = "", [], "({})"
        while command := next((each for each in line if each in (r"\tag", r"\label")), None):
            place = line.index(command)
            rest = line[place + 1 :][::-1]
            given = _next(rest)
            if given == ["*"]:
                given, shape = _next(rest), "{}"
            line[place:] = rest[::-1]
            if command == r"\tag":
                tag = _typed(given)
            else:
                labels.append(_typed(given))
        if tag.isdecimal():
            self.numbered = max(self.numbered, int(tag))
        if labels and not tag:
            self.numbered += 1
            tag = str(self.numbered)
        self.labels |= dict.fromkeys(labels, tag)
        return _text(r"\text", _grouped(_tokens(shape.format(tag)))) if tag else ""

    def referring(self, tex: str) -> str:
        """Call it once all labels are known."""

        def number(found: re.Match[str]) -> str:
            if found[2] not in self.labels and not PREFLIGHT.get():
                known = ", ".join(self.labels) or "none"
                raise InputError(f"no equation has \\label{{{found[2]}}}; the labels are: {known}")
            tag = self.labels.get(found[2], "?")
            return _text(r"\text", _grouped(_tokens(f"({tag})" if found[1] else tag)))

        return re.sub(r"\\(eq)?ref\{([^{}]*)\}", number, tex)


def _tokens(tex: str) -> list[str]:
    tex = re.sub(r"(?<=\d)%", r"\\%", tex)  # In 95% it starts no comment.
    found = (each for each in TOKEN.findall(tex) if each[0] != "%")
    return [" " if each.isspace() else r"\ " if each[1:].isspace() else each for each in found]


def _grouped(tokens: list[str]) -> Tokens:
    groups: list[Tokens] = [[]]
    for token in tokens:
        if token == "{":
            groups.append([])
        elif token != "}":
            groups[-1].append(token)
        elif len(groups) > 1:
            groups[-2].append(groups.pop())
        else:
            raise InputError("a } has no {")
        if len(groups) > DEEPEST_NESTING:
            raise InputError("the braces are nested too deeply")
    if len(groups) > 1:
        raise InputError("a { has no }")
    return groups[0]


def _argument(stack: list[str], opener: str = "{", closer: str = "}") -> list[str]:
    taken = _next(stack)
    if taken != [opener]:
        return taken
    depth = 1
    while stack and depth:
        taken.append(stack.pop())
        depth += (taken[-1] == opener) - (taken[-1] == closer)
    return taken[1:-1]


def _optional(stack: Tokens) -> Tokens | None:
    upcoming = [each for each in stack[-2:] if each != " "]
    return _argument(stack, "[", "]") if upcoming[-1:] == ["["] else None


def _next(stack: Tokens) -> Tokens:
    """Pops a token or a group's content."""
    while stack and stack[-1] == " ":
        stack.pop()
    if not stack:
        raise InputError("a command lacks its argument")
    return stack.pop() if isinstance(stack[-1], list) else [stack.pop()]


def _stripped(tokens: Tokens) -> Tokens:
    solid = [each for each in tokens if each != " "]
    return _stripped(solid[0]) if len(solid) == 1 and isinstance(solid[0], list) else tokens


def _environment(token: Any) -> tuple[bool, str]:
    found = isinstance(token, str) and re.fullmatch(r"\\(begin|end)\s*\{\s*(\w+).*", token)
    return (found[1] == "begin", found[2]) if found else (False, "")


def _is_label(tokens: Tokens, place: int) -> bool:
    return any(each in (r"\tag", r"\label") for each in tokens[max(place - 1, 0) : place + 1])


def _ends_all(tokens: Tokens) -> bool:
    """Whether nothing that shows follows the environment that opens here."""
    depth = 0
    for place, token in enumerate(tokens):
        opens, name = _environment(token)
        if name:
            depth += 1 if opens else -1
        elif depth <= 0 and token not in (" ", r"\\") and not _is_label(tokens, place):
            return False
    return depth <= 0


def _typed(tokens: Tokens) -> str:
    return "".join(f"{{{_typed(each)}}}" if isinstance(each, list) else each for each in tokens)


def _nesting(token: Any) -> int:
    opens, name = _environment(token)
    return (1 if opens else -1) if name else (token == r"\left") - (token == r"\right")


def _plain(tokens: Tokens, rows: int = 0) -> str:
    """`rows` counts the environments around, outside which MathJax ignores a line break."""
    stack = tokens[::-1]
    done: list[str] = []
    while stack:
        token = stack.pop()
        opens, name = _environment(token)
        if isinstance(token, list):
            done.append(f"{{{_plain(token)}}}")
        elif name:
            rows += _nesting(token)
            done.append(_begin(name, stack) if opens else rf"\end{{{KINDS.get(name, name)}}}")
        elif token == r"\\":
            _length(stack, r"\[ ?{} ?\]")
            done.append(r"\\ " if rows else " ")
        elif SIZED.fullmatch(token):  # MathJax takes the bracket in braces too: \big{(}.
            bracket = [each for each in _next(stack) if each not in (" ", ".")]
            done.append(f"{token} {_plain(bracket)}" if len(bracket) == 1 else _plain(bracket))
        elif token in ("_", "^") and stack[-1:] in ([r"\limits"], [r"\nolimits"]):
            done.append(f"{stack.pop()}{token}")  # MathJax forgives \max_\limits{a}.
        elif token == r"\substack":
            done.append(rf"\substack{{{_plain(_next(stack), 1)}}}")
        elif token in TEXTS:
            done.append(f"{{{_text(TEXTS[token], _next(stack))}}}")
        elif token in SWITCHES:
            stack += [_scope(stack), SWITCHES[token]]
        elif token == r"\mathbf":  # pandoc's own makes italics of Latin letters.
            bold = [
                BOLD.get(each, each) if isinstance(each, str) else each for each in _next(stack)
            ]
            done.append(rf"{{\mathbf{{{_plain(bold)}}}}}")
        elif token in INFIXES:
            done = [INFIXES[token] % ("".join(done), _plain(_scope(stack)))]
        elif token == r"\color":
            _optional(stack)
            start = rf"\text{{{COLOR_START}{_typed(_next(stack)).replace('#', '+')}}}"
            done.append(rf"{{{start}{{{_plain(_scope(stack))}}}\text{{{COLOR_END}}}}}")
        elif token in (r"\ref", r"\eqref"):
            done.append(f"{token}{{{_typed(_next(stack))}}}")
        elif token in SKIPS:
            done.append(rf"\hspace{{{_length(stack, '[* {{]*{} ?}}?'):.2f}em}}")
        elif token in set('"`#$‘’“”–—…°'):
            done.append(rf"\text{{{_escaped(token)}}}")
        else:
            done.append(f"{token} " if token[1:].isalpha() else token)
    return "".join(done)


def _begin(name: str, stack: Tokens) -> str:
    columns = ""
    if name in ("array", "subarray"):
        _optional(stack)
        columns = "{" + re.sub("[^lcr]", "", _typed(_next(stack))) + "}"
    elif name in ("alignat", "alignedat"):
        _next(stack)
    return rf"\begin{{{KINDS.get(name, name)}}}{columns}"


def _length(stack: Tokens, shape: str) -> float:
    """Pops a length, if one of that shape comes next, and gives it in ems."""
    pattern = shape.format(rf"(-?\d*\.?\d+) ?({'|'.join(EMS)})")
    for count in range(1, 12):
        if found := re.fullmatch(pattern, _typed(stack[: -count - 1 : -1])):
            del stack[-count:]
            return min(float(found[1]) * EMS[found[2]], 10)
    return 0


def _scope(stack: Tokens) -> Tokens:
    """Pops what a switch governs: the rest of its group or of its cell."""
    taken, depth = [], 0
    while stack and (depth or not (stack[-1] in ("&", r"\\") or _nesting(stack[-1]) < 0)):
        depth += _nesting(stack[-1])
        taken.append(stack.pop())
    return taken


def _text(command: str, tokens: Tokens) -> str:
    """Text may hold maths between dollars, other fonts, and characters that TeX would refuse."""
    stack, done, words = tokens[::-1], [], ""
    while stack:
        token = stack.pop()
        if isinstance(token, list):
            inner = _text(command, token)
        elif token in ("$", r"\("):
            maths = []
            while stack and (each := stack.pop()) not in ("$", r"\)"):
                maths.append(each)
            inner = f"{{{_plain(maths)}}}"
        elif token in TEXTS:
            inner = _text(TEXTS[token], _next(stack))
        elif token in SWITCHES:
            inner = _text(TEXTS.get(rf"\text{token[1:]}", command), _scope(stack))
        elif token in (r"\ref", r"\eqref", r"\color", r"\hspace"):
            inner = _plain([token, _next(stack)])
        elif token[1:].isalpha() or token in (r"\,", r"\;", r"\:", r"\!"):
            inner = _plain([token])
        else:
            words += " " if token in ("~", r"\\") else _escaped(token.removeprefix("\\"))
            continue
        done += [f"{command}{{{words}}}" if words else "", inner]
        words = ""
    return "".join(done) + (f"{command}{{{words}}}" if words else "")


def _escaped(text: str) -> str:
    return re.sub(r"[#$%&_{}]", r"\\\g<0>", text).replace("^", r"\textasciicircum ")
