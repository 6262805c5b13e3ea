"""Drawing formulas at random, and taking them apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from activations_jax.functions import get
from activations_jax.functions.formulas.interpreter import BINARY, MOST_OPERATIONS, UNARY, operands, unary
from activations_jax.functions.formulas.tree import Node, X, apply, leaf
from activations_jax.tasks import Task

CONSTANTS = tuple(map(leaf, (-1, 0.1, 0.3, 0.5, 1, 2, 3)))
SIZE_WEIGHTS = 1, 3, 6, 6, 3, 2  # of 1 to 6 operations


@dataclass(frozen=True)
class Grammar:
    """The operations that a formula may have."""

    unary: Sequence[str] = UNARY
    binary: Sequence[str] = BINARY

    @classmethod
    def suiting(cls, task: Task) -> "Grammar":
        """Without those to which the task objects in a formula that is otherwise smooth."""
        rough = {name for name in ("abs", "relu") if task.objection(get(f"sin(x)+{name}(x)"))}
        rough |= {name for name in ("max", "min") if task.objection(get(f"sin(x)+{name}(x,0)"))}
        return cls(*([name for name in names if name not in rough] for names in (UNARY, BINARY)))

    def drawn(self, random: Random, size: int | None = None) -> Node:
        """A function of x with `size` operations."""
        if size is None:
            (size,) = random.choices(range(1, MOST_OPERATIONS + 1), SIZE_WEIGHTS)
        if not size:
            return X
        if random.random() < 0.5:
            return unary(random.choice(self.unary), self.drawn(random, size - 1))
        smaller = random.randrange((size + 1) // 2)
        return self.joined(random, self.drawn(random, size - 1 - smaller), smaller)

    def joined(self, random: Random, tree: Node, other_size: int) -> Node:
        """`tree` in an operation with a constant, or with another function of `other_size` operations."""
        name, is_constant = random.choice(self.binary), not other_size and random.random() < 0.5
        constants = CONSTANTS[name in ("add", "subtract") :]  # so that none reads x+-1
        pair = [tree, random.choice(constants) if is_constant else self.drawn(random, other_size)]
        random.shuffle(pair)
        return apply("multiply" if pair[0] is pair[1] and name in ("subtract", "divide") else name, *pair)


def size_of(tree: Node) -> int:
    """How many operations it has."""
    return bool(tree.operation) + sum(map(size_of, operands(tree)))


def shortenings(tree: Node) -> Iterator[Node]:
    """The tree with each operation in turn replaced by one of its operands."""
    for place in places(tree):
        for operand in operands(part_at(tree, place)):
            if operand.number is None:
                yield with_part(tree, place, operand)


def places(tree: Node) -> Iterator[tuple[int, ...]]:
    yield ()
    for index, operand in enumerate(operands(tree)):
        yield from ((index, *place) for place in places(operand))


def part_at(tree: Node, place: tuple[int, ...]) -> Node:
    return part_at(tree.arguments[place[0]], place[1:]) if place else tree


def with_part(tree: Node, place: tuple[int, ...], part: Node) -> Node:
    if not place:
        return part
    assert tree.operation
    arguments = list(tree.arguments)
    arguments[place[0]] = with_part(arguments[place[0]], place[1:], part)
    return apply(tree.operation, *arguments)
