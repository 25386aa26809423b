import Pruning.Sequence

/-!
# The theorems

These statements rest on the definitions in `Tree.lean`, `Links.lean` and `Path.lean`, and on
nothing else. The other files hold lemmas, which Lean checks and a reader may skip.
-/

namespace Tree

/-- **Theorem 1.** `prune` gives a pruning of least loss, which is a pruning of every other one. -/
theorem prune_is_optimal (α : Rat) (T : Tree) :
    prune α T ≼ T ∧ ∀ S, S ≼ T →
      loss α (prune α T) ≤ loss α S ∧ (loss α S = loss α (prune α T) → prune α T ≼ S) :=
  ⟨prune_isPruning α T, fun _ h =>
    ⟨prune_least h, fun tie => prune_smallest h (tie ▸ Rat.le_refl)⟩⟩

/-- **Theorem 2.** These trees are nested as α rises. -/
theorem prune_is_nested (α β : Rat) (T : Tree) (h : α ≤ β) : prune β T ≼ prune α T :=
  prune_nested h T

/-- **Theorem 3.** Each α ≥ 0 is in a step's interval, and `prune` gives a step's tree at just the
alphas of its interval. -/
theorem path_is_optimal (α : Rat) (T : Tree) (coherent : Coherent T) (h : 0 ≤ α) :
    (∃ step ∈ path T, step.Covers α) ∧
      ∀ step ∈ path T, (prune α T = step.tree ↔ step.Covers α) :=
  ⟨(sweep_path coherent).covers h, fun _ => (sweep_path coherent).exact h⟩

/-- The path starts at α = 0 with the whole tree, and ends with the root alone, for ever. -/
theorem path_ends_at_root (T : Tree) (coherent : Coherent T) :
    (∃ stop, (path T)[0]? = some ⟨0, stop, T⟩) ∧
      ∃ α, (path T).getLast? = some ⟨α, none, leaf T.rootCost⟩ :=
  ⟨(sweep_path coherent).starts, (sweep_path coherent).ends⟩

/-- Each step starts where the one before stops, with a smaller tree. Only T₀'s interval can be
empty. -/
theorem path_rises (T : Tree) (coherent : Coherent T) (i : Nat) (step next : Step)
    (h : (path T)[i]? = some step) (h' : (path T)[i + 1]? = some next) :
    step.until = some next.alpha ∧ next.tree ≼ step.tree ∧ next.tree ≠ step.tree ∧
      (step.alpha < next.alpha ∨ i = 0 ∧ next.alpha = 0) := by
  grind [(sweep_path coherent).consecutive h h']

/-- If the least g is positive, a step is the textbook's: one cut, of all the weakest links. -/
theorem step_is_one_cut (T : Tree) (coherent : Coherent T) (least : Rat)
    (h : leastG T = some least) (positive : 0 < least) : cutUpTo least T = cut least T :=
  (cutUpTo_eq_prune coherent (Rat.le_of_lt positive)).trans
    (prune_eq_cut coherent (leastG_eq_some.mp h).2 positive)

/-- Every tree that funtree accepts is coherent, since none has a split with one child. -/
theorem coherent_without_only_children (T : Tree) (h : ∀ c t, node c [t] ∉ splits T) :
    Coherent T :=
  fun c t only => absurd only (h c t)

end Tree
