"""The best cut under a Tweedie deviance of a power above 1.

That is a divergence too, as in `kernels.losses`. But it is steep near 0, where a side that is found
by taking the other from the node would be mostly rounding error. So each side has its own sum.
"""

from math import ceil, expm1, log

from funtree.kernels.losses import TINY, TWEEDIE, BoundedNode, follows
from funtree.kernels.tally import EPSILON, NOTHING, ROW, Floats, Keys, Tally
from funtree.support.jit import kernel


@kernel
def tweedie(ratio: float, power: float) -> float:
    """Half the Tweedie deviance of the prediction 1, for a power above 1."""
    if ratio <= 0 and power < 2:
        return 1 / (2 - power)
    logs = log(max(ratio, TINY))
    rise = expm1((2 - power) * logs) / (2 - power) if power != 2 else logs
    return ratio * expm1((1 - power) * logs) / (1 - power) - rise


@kernel
def open_ratios(
    keys: Keys, target: Floats, tally: Tally, power: float, node: BoundedNode
) -> BoundedNode:
    """Divide a node's targets by their mean, which only rescales a Tweedie deviance."""
    total = spread = 0.0
    for i in range(len(keys)):
        total += tally.weight[keys[i] & ROW] * target[keys[i] & ROW]
    mean = max(total / node.weight, TINY)
    for i in range(len(keys)):
        row = keys[i] & ROW
        ratio = target[row] / mean
        tally.amount[row] = tally.weight[row] * ratio
        spread += tally.weight[row] * (abs(ratio - 1) + tweedie(ratio, power))
    tolerance = (4 * (64 + len(keys)) * spread + 16 * node.weight) * EPSILON
    weighted, weight = node.weighted, node.weight
    return BoundedNode(TWEEDIE, power, weighted, weight, mean, node.low, node.high, tolerance)


@kernel
def scan_tweedie(
    column: Keys, first: int, last: int, trend: int, tally: Tally, after: Floats,
    node: BoundedNode, bar: float,
) -> tuple[float, int]:  # fmt: skip
    """`scan_divergence` for a Tweedie deviance. `after` is for the sum to the right of each cut.

    No score exceeds half of Pearson's statistic, taken at the variance of the lower side.
    """
    amount = 0.0
    for i in range(len(column) - 1, first - 1, -1):
        after[i & ROW] = amount = amount + tally.amount[column[i & ROW] & ROW]
    amount, weight, best, cut, whole_power = 0.0, 0.0, NOTHING, 0, ceil(node.level)
    for i in range(last):
        key = column[i]
        amount += tally.amount[key & ROW]
        weight += tally.weight[key & ROW] if node.weighted else 1.0
        if i + 1 < first or column[i + 1] >> 32 == key >> 32:
            continue
        rest = node.weight - weight
        left, right, variance = amount / weight, after[i + 1] / rest, 2.0
        for _ in range(whole_power):
            variance *= min(left, right)
        if weight * (left - 1) ** 2 + rest * (right - 1) ** 2 < max(bar, 0.0) * variance:
            continue
        if follows(trend, left * node.mean, right * node.mean, node):
            found = weight * tweedie(left, node.level) + rest * tweedie(right, node.level)
            if found > bar:
                best, cut, bar = found, i + 1, found + node.tolerance
    return best, cut
