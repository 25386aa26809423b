import Pruning.Sequence

/-!
# Splits that fall at α

What it means for a cut to be neither early nor late, in terms of `prune` alone. It holds of a cut
within a larger tree if it holds of the subtree, and of several cuts if it holds of each.
-/

namespace Tree

variable {α β c : Rat} {R S T : Tree} {ss ts : List Tree}

/-- `prune` leaves a split whole if it leaves each child whole, and they lose less than a leaf. -/
theorem whole_node (inner : ts ≠ []) : prune β (node c ts) = node c ts ↔
    (∀ t ∈ ts, prune β t = t) ∧ (ts.map (best β)).sum < c + β := by
  have : ts.map (prune β) = ts ↔ ∀ t ∈ ts, prune β t = t := by
    simpa using List.map_inj_left (l := ts) (f := prune β) (g := id)
  grind [prune_node inner]

/-- S is T without some splits, which are worth nothing from α on, and worth keeping before it. -/
structure Falls (α : Rat) (S T : Tree) : Prop where
  pruning : S ≼ T
  not_early : ∀ β, α ≤ β → prune β S = prune β T
  not_late : ∀ β, 0 ≤ β → β < α → prune β S = S → prune β T = T

namespace Falls

theorem refl : Falls α T T := ⟨.refl T, fun _ _ => rfl, fun _ _ _ => id⟩

theorem trans (h₁ : Falls α R S) (h₂ : Falls α S T) : Falls α R T where
  pruning := h₁.pruning.trans h₂.pruning
  not_early β h := (h₁.not_early β h).trans (h₂.not_early β h)
  not_late β nonneg h := h₂.not_late β nonneg h ∘ h₁.not_late β nonneg h

theorem children {A : Type} {as : List A} {f g : A → Tree} (h : ∀ a ∈ as, Falls α (f a) (g a)) :
    Falls α (node c (as.map f)) (node c (as.map g)) where
  pruning := .keep (by induction as <;> grind [Pointwise, Falls])
  not_early β le := by
    have : (as.map f).map (prune β) = (as.map g).map (prune β) := by
      simpa using fun a ha => (h a ha).not_early β le
    simp only [prune, this]
  not_late β nonneg lt := by
    by_cases inner : as = []
    · simp [inner]
    -- A child that keeps more splits has no greater least loss.
    have le : ∀ a ∈ as, best β (g a) ≤ best β (f a) := fun a ha =>
      prune_least ((prune_isPruning ..).trans (h a ha).pruning)
    have : ((as.map g).map (best β)).sum ≤ ((as.map f).map (best β)).sum := by
      clear h inner
      induction as <;> grind
    rw [whole_node (by simpa), whole_node (by simpa), List.forall_mem_map, List.forall_mem_map]
    exact fun ⟨whole, cheaper⟩ =>
      ⟨fun a ha => (h a ha).not_late β nonneg lt (whole a ha), by grind⟩

/-- If the smaller tree outlasts α, then α is just where `prune` goes from the one to the other. -/
theorem step (h : Falls α S T) (smaller : S ≠ T) (nonneg : 0 ≤ α)
    (outlasts : ∀ β, 0 ≤ β → β ≤ α → prune β S = S) :
    prune α T = S ∧ ∀ β, 0 ≤ β → (prune β T = T ↔ β < α) := by
  refine ⟨by grind [h.not_early α], fun β nonneg => ?_⟩
  grind [h.not_early β, h.not_late β, h.pruning.antisymm, prune_isPruning β S]

end Falls

/-- The steps of a sweep follow from its tree. -/
theorem Sweep.unique {start steps steps'} (h : Sweep start T steps) (h' : Sweep start T steps') :
    steps = steps' := by
  induction h generalizing steps' with
  | last => cases h' with
    | last => rfl
    | more nonneg le whole => grind [whole _ (Rat.le_trans nonneg le), prune_leaf]
  | @more _ stop _ _ nonneg le whole _ ih => cases h' with
    | last => grind [whole stop, prune_leaf]
    | @more _ stop' _ _ _ _ whole' rest =>
      obtain rfl : stop = stop' := by grind [whole stop, whole stop', whole' stop, whole' stop']
      rw [ih rest]

end Tree
