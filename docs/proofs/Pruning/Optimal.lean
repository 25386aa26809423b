import Pruning.Basic

/-!
# `prune` finds the smallest optimal subtree, and these are nested

A pruning of a node is the node as a leaf, or a pruning of each child. Those choices are independent
and their losses add, so each proof is an induction from the leaves.
-/

namespace Tree

variable {α β c : Rat} {S T : Tree} {ts : List Tree}

/-- The least loss of any pruning of T. -/
def best (α : Rat) (T : Tree) : Rat := loss α (prune α T)

@[simp] theorem prune_leaf : prune α (leaf c) = leaf c := by
  simp [prune]

theorem loss_branch (h : ts ≠ []) : loss α (node c (ts.map (prune α))) = (ts.map (best α)).sum := by
  rw [loss_node (by simpa), List.map_map]; rfl

theorem prune_node (h : ts ≠ []) : prune α (node c ts) =
    if c + α ≤ (ts.map (best α)).sum then leaf c else node c (ts.map (prune α)) := by
  simp [prune, loss_branch h]

theorem best_node (h : ts ≠ []) :
    loss α (prune α (node c ts)) = min (c + α) (ts.map (best α)).sum := by
  grind [prune_node, loss_branch, loss_leaf]

theorem prune_isPruning (α : Rat) (T : Tree) : prune α T ≼ T := by
  induction T with | node c ts ih =>
  rw [prune]; split
  · exact .cut
  · exact .keep (.map_left ih)

theorem prune_least (h : S ≼ T) : loss α (prune α T) ≤ loss α S := by
  induction T generalizing S with | node c ts ih =>
  obtain rfl | ⟨ss, rfl, inner, below⟩ := isPruning_node.mp h
  · grind [prune]
  · have : (ts.map (best α)).sum ≤ (ss.map (loss α)).sum := below.sum_le fun t ht _ => ih t ht
    grind [best_node, loss_node, below.nil_iff]

/-- No child loses less than its best. So if they lose no more in all, each is optimal. -/
theorem children_optimal {ss : List Tree} (below : Pointwise IsPruning ss ts)
    (le : (ss.map (loss α)).sum ≤ (ts.map (best α)).sum) :
    Pointwise (fun s t => s ≼ t ∧ loss α s ≤ best α t) ss ts := by
  induction below with
  | nil => exact .nil
  | cons first rest ih =>
    have := prune_least (α := α) first
    have := rest.sum_le (f := best α) fun _ _ _ => prune_least
    grind [Pointwise, best]

theorem prune_smallest (h : S ≼ T) (optimal : loss α S ≤ loss α (prune α T)) : prune α T ≼ S := by
  induction T generalizing S with | node c ts ih =>
  obtain rfl | ⟨ss, rfl, inner, below⟩ := isPruning_node.mp h
  · grind [prune, IsPruning.cut]  -- a tie goes to the leaf
  · have each := children_optimal (α := α) below (by grind [best_node, loss_node, below.nil_iff])
    rw [prune]; split
    · exact .cut
    · apply IsPruning.keep
      clear h optimal inner below ‹¬_›
      induction each <;> grind [Pointwise, best]

theorem best_rises (h : α ≤ β) (T : Tree) : best α T + (β - α) ≤ best β T := by
  have := prune_least (α := α) (prune_isPruning β T)
  grind [best, loss_rises h (prune β T)]

/-- A node that is cut at α is cut at β too, since its children's loss rises at least as fast. -/
theorem prune_nested (h : α ≤ β) (T : Tree) : prune β T ≼ prune α T := by
  induction T with | node c ts ih =>
  by_cases inner : ts = []
  · simp [inner]
  have : (ts.map (best α)).sum + (β - α) ≤ (ts.map (best β)).sum := by
    obtain ⟨t, rest, rfl⟩ := List.exists_cons_of_ne_nil inner
    have : (rest.map (best α)).sum ≤ (rest.map (best β)).sum :=
      sum_le_sum fun u => by grind [best_rises h u]
    grind [best_rises h t]
  grind [prune_node inner, IsPruning.cut, IsPruning.keep (c := c) (.map ih)]

/-- Any pruning that contains the optimal subtree has the same optimal subtree. -/
theorem prune_between (lower : prune α T ≼ S) (upper : S ≼ T) : prune α S = prune α T := by
  have le := prune_least (α := α) lower
  have within := (prune_isPruning α S).trans upper
  exact (prune_smallest lower (prune_least within)).antisymm (prune_smallest within le)

theorem prune_prune (h : α ≤ β) (T : Tree) : prune β (prune α T) = prune β T :=
  prune_between (prune_nested h T) (prune_isPruning α T)

end Tree
