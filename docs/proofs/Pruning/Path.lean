import Pruning.Links

/-!
# The pruning path

The weakest-link sequence T₀ … Tₙ. Nothing here refers to `prune`, or to the loss.
-/

namespace Tree

/-- Cut the weakest links and work out g afresh, until no node has g(t) ≤ α. -/
def cutUpTo (α : Rat) (T : Tree) : Tree :=
  match _h : leastG T with
  | none => T
  | some least => if least ≤ α then cutUpTo α (cut least T) else T
termination_by size T
decreasing_by exact size_cut_least _h

theorem size_cutUpTo_le (α T) : size (cutUpTo α T) ≤ size T := by
  fun_induction cutUpTo <;> grind [size_cut_le]

theorem size_cutUpTo_lt {α T least} (h : leastG T = some least) (le : least ≤ α) :
    size (cutUpTo α T) < size T := by
  have := size_cutUpTo_le α (cut least T)
  have := size_cut_least h
  rw [cutUpTo]; grind

/-- A tree of the path, with its interval [alpha, until). An `until` of `none` is infinite. -/
structure Step where
  alpha : Rat
  «until» : Option Rat
  tree : Tree

/-- α lies in the step's interval. -/
def Step.Covers (step : Step) (α : Rat) : Prop := step.alpha ≤ α ∧ ∀ u ∈ step.until, α < u

/-- The steps from T, reached at α. The next is at the larger of 0 and the least g. -/
def pathFrom (α : Rat) (T : Tree) : List Step :=
  match _h : leastG T with
  | none => [⟨α, none, T⟩]
  | some least =>
    let next := max 0 least
    ⟨α, some next, T⟩ :: pathFrom next (cutUpTo next T)
termination_by size T
decreasing_by exact size_cutUpTo_lt _h (by grind)

/-- The tree itself at α = 0, and then each tree that cutting weakest links gives. -/
def path (T : Tree) : List Step := pathFrom 0 T

end Tree
