"""The questions that look at every operator of PyTorch, with a warm cache."""

from tests.benchmarks.processes import OPREG, warm

LIMIT = 0.5
QUESTIONS = ("coverage --backend PrivateUse1", "diff 2.14 2.16")


def measure() -> list[tuple[str, float, float]]:
    return [(f"{question}, warm", warm([OPREG, *question.split()]).ratio, LIMIT) for question in QUESTIONS]
