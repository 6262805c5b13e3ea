"""Drawing formulas at random, and changing one a little."""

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
        return self._joined(random, self.drawn(random, size - 1 - smaller), smaller)

    def mutated(self, random: Random, tree: Node) -> Node:
        """With one part drawn afresh, or given another operation, one more or one fewer."""
        place = random.choice(list(_places(tree)))
        part = _part(tree, place)
        if part.number is not None:
            return _with_part(tree, place, random.choice(CONSTANTS))
        kept = [each for each in operands(part) if each.number is None] or [part]
        match random.randrange(4):
            case 0:
                new = self.drawn(random, random.randrange(3))
            case 1 if len(operands(part)) == 2:
                new = apply(random.choice(self.binary), *operands(part))
            case 1:
                new = unary(random.choice(self.unary), kept[0])
            case 2 if random.random() < 0.5:
                new = unary(random.choice(self.unary), part)
            case 2:
                new = self._joined(random, part, random.randrange(2))
            case _:
                new = random.choice(kept)
        changed = _with_part(tree, place, new)
        return changed if size_of(changed) <= MOST_OPERATIONS else self.drawn(random)

    def _joined(self, random: Random, tree: Node, other_size: int) -> Node:
        is_constant = not other_size and random.random() < 0.5
        pair = [tree, random.choice(CONSTANTS) if is_constant else self.drawn(random, other_size)]
        random.shuffle(pair)
        return apply(random.choice(self.binary), *pair)


def size_of(tree: Node) -> int:
    """How many operations it has."""
    return bool(tree.operation) + sum(map(size_of, operands(tree)))


def shortenings(tree: Node) -> Iterator[Node]:
    """The tree with each operation in turn replaced by one of its operands."""
    for place in _places(tree):
        for operand in operands(_part(tree, place)):
            if operand.number is None:
                yield _with_part(tree, place, operand)


def _places(tree: Node) -> Iterator[tuple[int, ...]]:
    yield ()
    for index, operand in enumerate(operands(tree)):
        yield from ((index, *place) for place in _places(operand))


def _part(tree: Node, place: tuple[int, ...]) -> Node:
    return _part(tree.arguments[place[0]], place[1:]) if place else tree


def _with_part(tree: Node, place: tuple[int, ...], part: Node) -> Node:
    if not place:
        return part
    assert tree.operation
    arguments = list(tree.arguments)
    arguments[place[0]] = _with_part(arguments[place[0]], place[1:], part)
    return apply(tree.operation, *arguments)
