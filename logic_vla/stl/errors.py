"""What can be wrong with a formula, or with the signals given to it."""

from collections.abc import Iterable

from logic_vla.errors import InputError, choices_hint

_SHOWN_EACH_SIDE = 50


class FormulaError(InputError):
    """A formula that cannot be read or evaluated."""


class FormulaSyntaxError(FormulaError):
    """A fault at one place in the text, which the message shows. `line` and `column` count from 1."""

    def __init__(self, problem: str, text: str, offset: int) -> None:
        before, after = text[:offset].rpartition("\n")[2], text[offset:].partition("\n")[0]
        self.problem, self.text, self.offset = problem, text, offset
        self.line, self.column = text.count("\n", 0, offset) + 1, len(before) + 1
        place = f"line {self.line}, column {self.column}" if "\n" in text.strip() else f"column {self.column}"
        before = before[-_SHOWN_EACH_SIDE:]
        shown = "".join(char if char.isprintable() else " " for char in before + after[:_SHOWN_EACH_SIDE])
        super().__init__(f"formula, {place}: {problem}\n  {shown}\n  {' ' * len(before)}^")

    def __reduce__(self) -> tuple[type, tuple[str, str, int]]:
        return type(self), (self.problem, self.text, self.offset)


class SignalError(InputError):
    """Signals that do not fit the formula."""


def missing_signal(name: str, given: Iterable[str]) -> SignalError:
    return SignalError(f"The formula reads the signal {name!r}, which is not there. {choices_hint(name, given)}")


def not_a_formula(given: object) -> FormulaError:
    return FormulaError(f"Expected a formula from stl.parse, not a {type(given).__name__}.")
