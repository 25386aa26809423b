import Pruning.Path

/-!
# Why the third theorem is stated as it is

Lean runs each `#guard`, and stops the build if one is false. No theorem rests on them.
-/

open Tree

/-- Each step's alpha, and its number of leaves. -/
def outline (T : Tree) : List (Rat × Nat) :=
  (path T).map fun step => (step.alpha, step.tree.leaves)

-- Links that tie go in one step.
#guard outline (node 9 [node 3 [leaf 1, leaf 1], node 2 [leaf 0, leaf 0, leaf 0]])
  = [(0, 5), (1, 2), (4, 1)]

-- A split that saves nothing goes at α = 0, so that T₀'s interval is empty.
#guard outline (node 5 [node 2 [leaf 1, leaf 1], leaf 1]) = [(0, 3), (0, 2), (2, 1)]

-- The root's g is negative only because of a split below it that loses. That goes first, and the
-- root stays. To cut every node with g ≤ 0 at once would be wrong.
#guard
  let T := node 10 [node 2 [leaf 10, leaf 10], leaf 2]
  g T = -6 ∧ outline T = [(0, 3), (0, 2), (6, 1)]

-- Theorem 3 needs `Coherent`. An only child that saves something adds no leaf, so no α removes it.
#guard
  let T := node 1 [leaf 0]
  cost (prune 7 T) = 0 ∧ cost (cutUpTo 7 T) = 1
