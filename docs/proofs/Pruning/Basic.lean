import Pruning.Links

/-!
# First facts

The loss adds over children, and `≼` is a partial order.
-/

theorem sum_le_sum {A : Type} {f g : A → Rat} {as : List A} (le : ∀ a, f a ≤ g a) :
    (as.map f).sum ≤ (as.map g).sum := by
  induction as <;> grind

namespace Pointwise

variable {A : Type} {R R' : A → A → Prop} {as bs cs : List A}

theorem map {f g : A → A} (h : ∀ a ∈ as, R (f a) (g a)) : Pointwise R (as.map f) (as.map g) := by
  induction as <;> grind [Pointwise]

theorem map_left {f : A → A} (h : ∀ a ∈ as, R (f a) a) : Pointwise R (as.map f) as := by
  simpa using map (g := id) h

theorem nil_iff (h : Pointwise R as bs) : as = [] ↔ bs = [] := by
  cases h <;> simp

theorem exists_right (h : Pointwise R as bs) : ∀ a ∈ as, ∃ b ∈ bs, R a b := by
  induction h <;> grind

theorem sum_le {f g : A → Rat} (h : Pointwise R as bs) (le : ∀ b ∈ bs, ∀ a, R a b → f b ≤ g a) :
    (bs.map f).sum ≤ (as.map g).sum := by
  induction h <;> grind

end Pointwise

namespace Tree

variable {α β c : Rat} {R S T : Tree} {ts : List Tree}

theorem leaves_pos (T : Tree) : 1 ≤ leaves T := by
  induction T with | node c ts ih =>
  cases ts <;> grind [leaves]

theorem added_nonneg (T : Tree) : (0 : Rat) ≤ leaves T - 1 := by
  have : (1 : Rat) ≤ leaves T := by exact_mod_cast leaves_pos T
  grind

@[simp] theorem loss_leaf : loss α (leaf c) = c + α := by
  simp [loss, cost, leaves]

theorem loss_node (h : ts ≠ []) : loss α (node c ts) = (ts.map (loss α)).sum := by
  simp only [loss, cost, leaves, if_neg h]
  clear h
  induction ts <;> simp <;> grind [loss]

/-- A tree has a leaf at least, so its loss rises at least as fast as α. -/
theorem loss_rises (h : α ≤ β) (T : Tree) : loss α T + (β - α) ≤ loss β T := by
  have := Rat.mul_nonneg (a := β - α) (by grind) (added_nonneg T)
  grind [loss]

theorem isPruning_node :
    S ≼ node c ts ↔ S = leaf c ∨ ∃ ss, S = node c ss ∧ ss ≠ [] ∧ Pointwise IsPruning ss ts := by
  grind [IsPruning]

@[simp] theorem isPruning_leaf : S ≼ leaf c ↔ S = leaf c := by
  grind [isPruning_node, Pointwise.nil_iff]

theorem IsPruning.rootCost_eq (h : S ≼ T) : rootCost S = rootCost T := by
  cases h <;> rfl

theorem IsPruning.refl (T : Tree) : T ≼ T := by
  induction T with | node c ts ih =>
  exact .keep (by simpa using Pointwise.map_left (f := id) ih)

theorem IsPruning.trans (h₁ : R ≼ S) (h₂ : S ≼ T) : R ≼ T := by
  induction T generalizing R S with | node c ts ih =>
  cases h₂ with
  | cut => exact isPruning_leaf.mp h₁ ▸ .cut
  | @keep _ ss _ upper => cases h₁ with
    | cut => exact .cut
    | @keep _ rs _ lower =>
      apply IsPruning.keep
      induction upper generalizing rs <;> grind [Pointwise]

theorem IsPruning.antisymm (h₁ : S ≼ T) (h₂ : T ≼ S) : S = T := by
  induction T generalizing S with | node c ts ih =>
  cases h₁ with
  | cut => exact (isPruning_leaf.mp h₂).symm
  | keep down => cases h₂ with
    | cut => exact isPruning_leaf.mp (.keep down)
    | keep up =>
      congr 1
      induction down <;> grind [Pointwise]

end Tree
