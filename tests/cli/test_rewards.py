"""Policy trees on the command line."""

import pytest

import funtree as ft

FIT = "fit calls.csv --reward call=gain --reward skip=none"


@pytest.fixture(autouse=True)
def calls(folder):
    rows = [f"{age},{-1 if age < 50 else 4},0,{2 * (age < 50)}" for age in range(20, 80, 5)]
    (folder / "calls.csv").write_text("\n".join(["age,gain,none,other", *rows]))


def test_fit_says_what_the_policy_earns(cli):
    text = cli.out(f"{FIT} --ignore other --folds 3 --save tree.json")
    assert "→ call  [n = 6, mean reward: call 4, skip 0]" in text
    assert "Mean reward: 2 in training, against 1.5 for the best single action, call." in text
    assert ft.load("tree.json").tree.stats.bare == ft.Rewards(("call", "skip"), 12, (18, 0), 24)


def test_score_reads_the_trees_own_rewards_unless_others_are_named(cli):
    cli.out(f"{FIT} --ignore other --no-prune --save tree.json")
    own = cli.json("score tree.json calls.csv")
    other = cli.json("score tree.json calls.csv --reward call=gain --reward skip=other")
    assert (own["reward"], own["best_action_reward"], other["reward"]) == (2, 1.5, 3)


def test_a_missing_reward_is_named_by_its_file_and_row(cli, folder):
    (folder / "calls.csv").write_text("age,gain,none\n20,1,0\n30,,0\n")
    assert "calls.csv: the reward 'gain' is missing in row 2" in cli.error(FIT)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--reward call=other", "names 'call' twice"),
        ("--reward wait", "must be such as call=gain_if_called"),
        ("--reward wait=absent", "for --reward, there is no column 'absent'"),
        ("--target age", "cannot be combined with --target"),
        ("--cost gini", "--cost gini needs classes"),
        ("--criterion gini", "take no --criterion"),
        ("--monotone age=up", "monotone does not work with"),
        ("--memory 1GB", "--reward cannot be combined with --memory"),
    ],
)
def test_refusals(cli, options, message):
    assert message in cli.error(f"{FIT} {options}")
