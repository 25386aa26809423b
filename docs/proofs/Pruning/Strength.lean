import Pruning.Optimal

/-!
# What g says about `prune`

Making a leaf of t raises the loss by (g(t) − α)(|Tₜ| − 1). So a tree is optimal until α reaches its
least g, and from then on its weakest links are no part of the optimal subtree.
-/

namespace Tree

variable {α least c : Rat} {S T t : Tree} {ts : List Tree}

theorem forall_splits {P : Tree → Prop} (inner : ts ≠ []) :
    (∀ s ∈ splits (node c ts), P s) ↔ P (node c ts) ∧ ∀ t ∈ ts, ∀ s ∈ splits t, P s := by
  grind [mem_splits]

@[simp] theorem splits_leaf : splits (leaf c) = [] := by
  simp [splits]

theorem leastG_eq_none : leastG T = none ↔ T = leaf (rootCost T) := by
  cases T; simp [leastG, splits, rootCost]

theorem coherent_node : Coherent (node c ts) ↔
    (∀ t, ts = [t] → rootCost t = c) ∧ ∀ t ∈ ts, Coherent t := by
  simp only [Coherent, mem_splits]
  refine ⟨fun h => ⟨fun t _ => h c t ?_, fun t _ c' u _ => h c' u ?_⟩, ?_⟩ <;> grind

theorem Coherent.child (coherent : Coherent (node c ts)) (h : t ∈ ts) : Coherent t :=
  (coherent_node.mp coherent).2 t h

theorem Coherent.pruning (coherent : Coherent T) (h : S ≼ T) : Coherent S := by
  induction T generalizing S with | node c ts ih =>
  obtain rfl | ⟨ss, rfl, -, below⟩ := isPruning_node.mp h
  · simp [Coherent]
  obtain ⟨only, each⟩ := coherent_node.mp coherent
  refine coherent_node.mpr ⟨?_, by grind [below.exists_right]⟩
  rintro s rfl
  obtain _ | ⟨first, _ | _⟩ := below
  exact first.rootCost_eq.trans (only _ rfl)

/-- A subtree with one leaf is a chain of only children, and saves nothing. -/
theorem Coherent.cost_eq (coherent : Coherent T) (one : leaves T = 1) : cost T = rootCost T := by
  induction T with | node c ts ih =>
  match ts with
  | [] => simp [cost, rootCost]
  | [t] => simp_all [coherent_node, cost, leaves, rootCost, Rat.add_zero]
  | t :: u :: _ => grind [leaves, leaves_pos t, leaves_pos u]

/-- What it adds to the loss to make a leaf of t. -/
theorem Coherent.rise (coherent : Coherent t) (α : Rat) :
    rootCost t + α - loss α t = (g t - α) * (leaves t - 1) := by
  by_cases one : leaves t = 1
  · simp [loss, one, coherent.cost_eq one]; grind
  · have : (leaves t : Rat) ≠ 1 := by exact_mod_cast one
    grind [g, loss]

/-- A split loses no more than a leaf while α ≤ g(t). -/
theorem Coherent.loss_le (coherent : Coherent t) (h : α ≤ g t) : loss α t ≤ rootCost t + α := by
  have := Rat.mul_nonneg (a := g t - α) (by grind) (added_nonneg t)
  grind [coherent.rise α]

/-- A split loses less than a leaf just when α < g(t). -/
theorem Coherent.loss_lt_iff (coherent : Coherent t) (nonneg : 0 ≤ α) :
    loss α t < rootCost t + α ↔ α < g t := by
  have rise := coherent.rise α
  by_cases one : (leaves t : Rat) - 1 = 0
  · grind [g]
  · have := Rat.mul_pos_iff_of_pos_right (a := g t - α) (b := leaves t - 1)
      (by grind [added_nonneg t])
    grind

/-- While α is at most every g(t), the whole tree is optimal. -/
theorem Coherent.best_eq (coherent : Coherent T) (strong : ∀ t ∈ splits T, α ≤ g t) :
    best α T = loss α T := by
  induction T with | node c ts ih =>
  by_cases inner : ts = []
  · simp [inner, best]
  obtain ⟨root, below⟩ := (forall_splits inner).mp strong
  have : ts.map (best α) = ts.map (loss α) :=
    List.map_congr_left fun t ht => ih t ht (coherent.child ht) (below t ht)
  rw [best, best_node inner, this, ← loss_node (c := c) inner]
  grind [coherent.loss_le root, rootCost]

/-- While α is at most every g(t), `prune` sets the root against the whole tree. -/
theorem Coherent.prune_eq (coherent : Coherent (node c ts)) (inner : ts ≠ [])
    (strong : ∀ t ∈ splits (node c ts), α ≤ g t) : prune α (node c ts) =
      if c + α ≤ loss α (node c ts) then leaf c else node c (ts.map (prune α)) := by
  have : ts.map (best α) = ts.map (loss α) := List.map_congr_left fun t ht =>
    (coherent.child ht).best_eq (((forall_splits inner).mp strong).2 t ht)
  rw [prune_node inner, loss_node inner, this]

/-- `prune` leaves a tree whole just when α is below every g(t). -/
theorem prune_eq_self_iff (coherent : Coherent T) (nonneg : 0 ≤ α) :
    prune α T = T ↔ ∀ t ∈ splits T, α < g t := by
  induction T with | node c ts ih =>
  by_cases inner : ts = []
  · simp [inner]
  have children : ts.map (prune α) = ts ↔ ∀ t ∈ ts, ∀ s ∈ splits t, α < g s :=
    calc _ ↔ ∀ t ∈ ts, prune α t = t := by simpa using List.map_inj_left (g := id)
      _ ↔ _ := forall₂_congr fun t ht => ih t ht (coherent.child ht)
  rw [forall_splits inner, ← children, ← coherent.loss_lt_iff nonneg, prune]
  generalize ts.map (prune α) = pruned
  clear ih children
  grind [loss_leaf, rootCost]

theorem cut_isPruning (least : Rat) (T : Tree) : cut least T ≼ T := by
  induction T with | node c ts ih =>
  rw [cut]; split
  · exact .cut
  · exact .keep (.map_left ih)

/-- At the least g, `prune` cuts every weakest link. -/
theorem prune_isPruning_cut (coherent : Coherent T) (weakest : ∀ t ∈ splits T, least ≤ g t) :
    prune least T ≼ cut least T := by
  induction T with | node c ts ih =>
  by_cases inner : ts = []
  · simp [inner, cut]
  rw [coherent.prune_eq inner weakest, cut]
  split
  · split <;> exact .cut
  · rw [if_neg (by grind [coherent.rise least, rootCost])]
    exact .keep <| .map fun t ht =>
      ih t ht (coherent.child ht) (((forall_splits inner).mp weakest).2 t ht)

/-- If the least g is positive, `prune` cuts nothing else there. -/
theorem prune_eq_cut (coherent : Coherent T) (weakest : ∀ t ∈ splits T, least ≤ g t)
    (positive : 0 < least) : prune least T = cut least T := by
  induction T with | node c ts ih =>
  by_cases inner : ts = []
  · simp [inner, cut]
  obtain ⟨root, each⟩ := (forall_splits inner).mp weakest
  have below : ts.map (prune least) = ts.map (cut least) :=
    List.map_congr_left fun t ht => ih t ht (coherent.child ht) (each t ht)
  have tie : c + least ≤ loss least (node c ts) ↔ g (node c ts) = least := by
    grind [coherent.loss_lt_iff (Rat.le_of_lt positive), rootCost]
  simp only [coherent.prune_eq inner weakest, cut, below, tie]

/-- From the least g on, cutting the weakest links does not change the optimal subtree. -/
theorem prune_cut (coherent : Coherent T) (h : leastG T = some least) (le : least ≤ α) :
    prune α (cut least T) = prune α T :=
  have within := prune_isPruning_cut coherent (leastG_eq_some.mp h).2
  prune_between ((prune_nested le T).trans within) (cut_isPruning least T)

end Tree
