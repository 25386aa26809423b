"""Work through the textbook's loan table, from gains to a prediction."""

from argparse import ArgumentParser, Namespace
from fractions import Fraction

from funtree import costs
from funtree.cli.options import add_all
from funtree.cli.output import on_screen
from funtree.cli.steps import print_steps
from funtree.core.wording import MARK_NOTE
from funtree.data.read import example
from funtree.export.text import to_text
from funtree.grow.gains import gains
from funtree.grow.id3 import id3
from funtree.infer.rules import explain
from funtree.pruning.optimal import prune
from funtree.pruning.path import pruning_path
from funtree.pruning.study import weakest_links
from funtree.support.figures import shortest

EXAMPLES = "funtree demo"

_INTRODUCTION = """\
Loan applications, from Li Hang's Statistical Learning Methods, chapter 5.
  年龄 age (青年 young, 中年 middle-aged, 老年 old)
  有工作 has a job, 有自己的房子 owns a house, 类别 approved (是 yes, 否 no)
  信贷情况 credit (一般 fair, 好 good, 非常好 very good)"""
_ALPHA = Fraction(1, 2)
_APPLICANT = {"年龄": "老年", "有工作": "否", "有自己的房子": "否", "信贷情况": "一般"}


def configure(parser: ArgumentParser) -> None:
    add_all(parser)


def run(args: Namespace) -> None:
    clean, noisy = example("loan15"), example("loan16")
    tree = id3(noisy, min_gain=0.1)
    pruned = prune(tree, alpha=_ALPHA, cost=costs.entropy)
    path = pruning_path(tree, cost=costs.entropy)
    rule = explain(pruned, _APPLICANT)

    print(_INTRODUCTION)
    print(f"\n1. The gain table of the {len(clean)} applications\n\n{gains(clean)}")
    print(f"\n2. The tree that ID3 grows once a contradicting row is added\n\n{to_text(tree)}")
    print("\n3. Its links: g(t) is the entropy cost that a subtree saves for each leaf it adds\n")
    print(weakest_links(tree, cost=costs.entropy))
    cuts = " and then ".join(str(shortest(step.alpha, digits=7)) for step in path[1:])
    print(f"\n4. Its pruning sequence: the weakest link falls at alpha {cuts}\n")
    print_steps(path, short=on_screen(args))
    print(f"\n5. The pruned tree at alpha {_ALPHA}\n")
    print(to_text(pruned).removesuffix(f"\n{MARK_NOTE}"))
    print(f"\n6. A prediction for {', '.join(f'{k} = {v}' for k, v in _APPLICANT.items())}\n")
    print(f"{rule.prediction}, by the rule: {rule}")
    print("\nFor a table of your own: funtree fit FILE --target COLUMN --save tree.json")
