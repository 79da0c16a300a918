"""Parsing, progression and machines, against LTL's definition on runs that end in a loop."""

import itertools
import pickle
import random

import pytest

from logic_vla import ltl
from logic_vla.stl import FormulaError

LETTERS = ltl.alphabet("ab", exclusive=False)


def random_tree(rng, depth, operators):
    if depth == 0 or rng.random() < 0.1:
        return (rng.choice(["a", "b", "!a", "!b"]),)
    operator = rng.choice(operators)
    return operator, *(random_tree(rng, depth - 1, operators) for _ in range(1 if operator in "FGX!" else 2))


def text_of(tree):
    parts = [f"({text_of(part)})" for part in tree[1:]]
    return f" {tree[0]} ".join(parts) if len(parts) == 2 else " ".join([tree[0], *parts])


def holds(tree, word, loop, at=0):
    """The run is `word`, and then `word[loop:]` for ever."""
    operator, *parts = tree
    if not parts:
        return (operator[-1] in word[at]) != operator.startswith("!")
    ahead = [*range(at, len(word)), *range(loop, len(word))]
    left, right = (lambda step, part=part: holds(part, word, loop, step) for part in (parts[0], parts[-1]))
    if operator in "UWR":
        for step in ahead:
            if operator == "R" and (not right(step) or left(step)):
                return right(step)
            if operator != "R" and (right(step) or not left(step)):
                return right(step)
        return operator != "U"
    return {
        "!": lambda: not left(at),
        "&": lambda: left(at) and right(at),
        "|": lambda: left(at) or right(at),
        "->": lambda: not left(at) or right(at),
        "X": lambda: left(ahead[1]),
        "F": lambda: any(map(left, ahead)),
        "G": lambda: all(map(left, ahead)),
    }[operator]()


@pytest.mark.parametrize(
    ("operators", "is_exact"),
    [("& | X F U", True), ("& | X G R W", True), ("& | -> ! X F G U R W", False)],
    ids=["co-safe", "safe", "any"],
)
def test_machines_agree_with_the_definition(operators, is_exact):
    rng = random.Random(0)
    endings = [(list(word), loop) for word in itertools.product(LETTERS, repeat=3) for loop in (0, 2)]
    for _ in range(60):
        tree = random_tree(rng, 3, operators.split())
        formula = ltl.parse(text_of(tree))
        assert ltl.parse(str(formula)) is formula
        prefix = rng.choices(LETTERS, k=rng.randint(1, 3))
        output = ltl.moore_machine(formula, "ab", exclusive=False).run(prefix)[-1]
        verdicts = {holds(tree, prefix + word, len(prefix) + loop) for word, loop in endings}
        if output or is_exact:
            assert verdicts == {1: {True}, 0: {True, False}, -1: {False}}[output], (text_of(tree), prefix)


def test_progression_drops_what_is_done():
    formula = ltl.parse("!lava U (egg & (!lava U (pick & (!lava U door))))")
    assert ltl.progress(formula, frozenset()) is formula
    assert str(ltl.progress(formula, frozenset(["egg"]))) == "!lava U (pick & (!lava U door))"
    assert ltl.progress(formula, frozenset(["lava"])) is ltl.FALSE
    assert len(ltl.moore_machine(formula, exclusive=True).outputs) == 5


def test_one_symbol_at_a_time_is_a_parameter():
    both = ltl.parse("F(a & b)")
    assert ltl.moore_machine(both, exclusive=True).outputs.tolist() == [-1]
    assert ltl.moore_machine(both, exclusive=False).outputs.tolist() == [0, 1]
    assert ltl.moore_machine(ltl.parse("F a | F !a"), exclusive=False).outputs.tolist() == [1]


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("GF a", "always eventually a"),
        ("(1 U a) | 0", "F a"),
        ("F[1,2] a", "X(a | X a)"),
        ("G[0,1] a", "a ∧ X a"),
        ("a U[1,inf] b", "a & X(a U b)"),
        ("a xor b", "!((a & b) | (!a & !b))"),
        ("stop = F boxes\nF(forklift & stop)", "F(forklift & F boxes)"),
    ],
)
def test_spellings(text, same):
    assert pickle.loads(pickle.dumps(ltl.parse(text))) is ltl.parse(same)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("F(x > 1)", "symbols, not numbers"),
        ("1", "symbols, not numbers"),
        ("H a", "past"),
        ("F[0,0.5] a", "whole steps"),
        ("F[0,65] a", "too many steps"),
        ("inside(a)", "no function"),
        ("F(a &", "Expected a symbol"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(FormulaError, match=message):
        ltl.parse(text)


def test_a_machine_past_the_limit_is_refused():
    with pytest.raises(ltl.TooLarge):
        ltl.moore_machine(ltl.parse("F a & F b & F c"), exclusive=True, max_transitions=20)
