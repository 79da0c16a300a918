"""A dataset's review for the terminal. Formulas come last on their lines and unwrapped, to be copied."""

from collections.abc import Iterator

from logic_vla_training.review import Review, Support

_HEADER = "  satisfy  clearly  violate"


def review_lines(review: Review) -> Iterator[str]:
    for task in review.tasks:
        yield f"{task.task!r}: {task.demos:,} demos, each taken to rest at its last pose until {review.duration_s} s."
        if task.proposed:
            yield from ("", "They can teach formulas such as these.", _HEADER, *map(_line, task.proposed), "")
        else:
            yield (
                f"They teach no formula yet. That takes {review.least_demos} demos on each side of it, "
                "and some 0.7 m between their routes or their progress.\n"
            )
        if task.own:
            lacking = sum(bool(support.lacks) for support in task.own)
            yield from (f"Your formulas that lack demos: {lacking} of {len(task.own)}.", _HEADER)
            for support in task.own:
                yield _line(support)
                if support.lacks:
                    yield f"{'':{len(_HEADER)}}    ^ {_remedy(support, review)}"
            yield ""


def _line(support: Support) -> str:
    return f"{support.satisfying:9,}{support.clearly_satisfying:9,}{support.violating:9,}  {support.formula}"


def _remedy(support: Support, review: Review) -> str:
    if support.lacks == "violating":
        return "Lacks violating demos: the policy can meet it without reading it, and so learns little from it."
    return (
        f"Lacks satisfying demos: record {review.least_demos - support.clearly_satisfying} or more that meet it by "
        f"{review.least_margin:g}. The best margin so far is {support.best_margin:.2f}."
    )
