"""Text to formulas: splits statements, runs the grammar and words its errors."""

import functools
from collections.abc import Iterator, Mapping

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken
from lark.exceptions import VisitError
from lark.lark import PostLex

from logic_vla.stl.builder import Builder, near_operator_hint
from logic_vla.stl.errors import FormulaError, FormulaSyntaxError
from logic_vla.stl.formula import Formula
from logic_vla.stl.limits import MAX_CHARACTERS
from logic_vla.stl.regions import Region

_JOINS_LINES = {"AND", "OR", "XOR", "IFF", "IMPLIES", "UNTIL", "UNLESS", "SINCE"}
_ENDS_AN_OPERAND = {"NAME", "NUMBER", "TRUTH", "RPAR", "VARIABLE", "HEADER"}
_TEMPORAL = {"ALWAYS", "EVENTUALLY", "HISTORICALLY", "ONCE", "UNTIL", "UNLESS", "SINCE", "NEXT", "PREVIOUS"}


def parse(text: str, regions: Mapping[str, Region] | None = None) -> Formula:
    """Reads a formula, or definitions one a line with the formula last. `dist` and `inside` name `regions`."""
    return read(text, Builder(text, regions or {}), _LINE_JOINER)


def read(text: str, builder: Builder, postlex: "LineJoiner") -> Formula:
    """Runs the grammar. LTL shares it, with a builder and a pass over the tokens of its own."""
    _check_length(text, "")
    try:
        formula = builder.transform(_grammar(postlex).parse(text))
    except UnexpectedCharacters as error:
        raise FormulaSyntaxError(f"Unknown character {error.char!r}.", text, error.pos_in_stream or 0) from None
    except UnexpectedToken as error:
        raise _explain(error, text, postlex) from None
    except VisitError as error:
        raise error.orig_exc from None
    _check_length(str(formula), " when written out in full")
    return formula


def _check_length(text: str, when: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise FormulaError(f"The formula has {len(text):,} characters{when}; the limit is {MAX_CHARACTERS:,}.")


class LineJoiner(PostLex):
    """Drops the line breaks that end no statement: in brackets, after an operator, or before a logical one."""

    operand = "a number, a signal or a formula"  # what an error says was expected

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth, previous, held = 0, "", None
        for token in stream:
            if token == "\n":
                held = token if depth == 0 and previous in _ENDS_AN_OPERAND else None
                continue
            if held and token.type not in _JOINS_LINES:
                yield held
            depth += (token in ("(", "[")) - (token in (")", "]"))
            previous, held = token.type, None
            yield token


_LINE_JOINER = LineJoiner()


@functools.cache
def _grammar(postlex: LineJoiner) -> Lark:
    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr", lexer="basic", postlex=postlex)


def _explain(error: UnexpectedToken, text: str, postlex: LineJoiner) -> FormulaSyntaxError:
    token, accepted = error.token, error.accepts or error.expected
    offset = len(text.rstrip()) if token.type == "$END" else token.start_pos or 0
    earlier = list(_grammar(postlex).lex(text[:offset]))
    previous = earlier[-1] if earlier else Token("", "")
    found = "The formula ends too soon." if token.type == "$END" else f"Unexpected {str(token)!r}."

    if token.type == "$END" and not earlier:
        return FormulaSyntaxError("The formula is empty.", text, 0)
    if previous.type == "NAME" and (hint := near_operator_hint(previous)) and token.type in ("LSQB", "NAME"):
        return FormulaSyntaxError(f"Unknown operator {str(previous)!r}. {hint}", text, previous.start_pos or 0)
    if token.type in ("EQUAL", "DEFINED"):
        return FormulaSyntaxError("Write '==' to compare; '=' names a sub-formula.", text, text.index("=", offset))
    if previous.type in _TEMPORAL and token.type in ("COMPARISON", "TIMES", "DIVIDE", "POWER"):
        advice = f"{str(previous)!r} is an operator, so it cannot name a signal."
        advice += f" Write {previous.lower()}, which matches a column of either case." * (len(previous) == 1)
    elif sum((part == "[") - (part == "]") for part in earlier) > 0 or token.type == "LSQB":
        advice = "A window follows G, F, U, W, H, O or S, and looks like [0,5] or [0,500ms]."
    elif "NUMBER" in accepted:
        advice = f"Expected {postlex.operand}."
    elif token.type == "NAME" and (hint := near_operator_hint(token)):
        advice = hint
    elif token.type == "RPAR":
        advice = "It closes no '('."
    else:
        advice = "Expected an operator or ')'." if "RPAR" in accepted else "Expected an operator."
    return FormulaSyntaxError(f"{found} {advice}", text, offset)
