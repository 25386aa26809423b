import Pruning.Certificate.Checker
import Pruning.Certificate.Falls

/-!
# What the margins show

A split's margin is its loss as a leaf, less the least loss of its children. So its sign says what
`prune` does there, and a cut that passes the checker's tests `Falls`.
-/

namespace Certificate.Numbered

open Tree (prune best loss Falls whole_node)

variable {α β : Rat} {k t : Nat} {l : Node} {T : Numbered} {ts : List Numbered} {cuts : List Nat}

@[induction_eliminator]
theorem induction {P : Numbered → Prop}
    (node : ∀ t l ts, (∀ c ∈ ts, P c) → P (node t l ts)) : ∀ T, P T
  | .node t l ts => node t l ts fun c _ => induction node c

/-- No split has just one child. -/
inductive Branching : Numbered → Prop where
  | node {t : Nat} {l : Node} {ts : List Numbered} :
    ts.length ≠ 1 → (∀ c ∈ ts, Branching c) → Branching (node t l ts)

theorem Branching.cut (h : Branching T) : Branching (cut k T) := by
  induction h with | node many _ ih =>
  rw [Numbered.cut]; split
  · exact .node (by simp) (by simp)
  · exact .node (by simpa) (by simpa)

theorem Branching.after (h : Branching T) : Branching (after T cuts) := by
  induction cuts generalizing T <;> grind [Numbered.after, Branching.cut]

theorem Branching.coherent (h : Branching T) : Tree.Coherent T.tree := by
  induction h with | @node _ _ ts many _ ih =>
  intro c u mem
  rw [tree] at mem
  obtain ⟨-, same | ⟨_, child, below⟩⟩ := Tree.mem_splits.mp mem
  · exact absurd (by simpa using (congrArg List.length (Tree.node.inj same).2).symm) many
  · obtain ⟨v, hv, rfl⟩ := List.mem_map.mp child
    exact ih v hv c u below

theorem mem_standing {s} : s ∈ standing (node t l ts) ↔
    ts ≠ [] ∧ (s = node t l ts ∨ ∃ c ∈ ts, s ∈ standing c) := by
  rw [standing]; split <;> simp [*]

private theorem margin_of (inner : ts ≠ [])
    (h : ∀ c ∈ ts, best α c.tree = c.line.cost + α - max 0 (margin α c)) :
    margin α (node t l ts) = l.cost + α - ((ts.map tree).map (best α)).sum := by
  have : ((ts.map tree).map (best α)).sum =
      (ts.map (·.line.cost)).sum + α * ts.length - (ts.map fun c => max 0 (margin α c)).sum := by
    clear inner
    induction ts <;> simp_all <;> grind
  rw [margin, if_neg inner, this]
  simp only [saved, added, children, line.eq_1]
  push_cast; grind

/-- A node's least loss is its loss as a leaf, less any positive margin. -/
theorem best_eq (T : Numbered) : best α T.tree = T.line.cost + α - max 0 (margin α T) := by
  induction T with | node t l ts ih =>
  by_cases inner : ts = []
  · simp [inner, tree, margin, best, line]; grind
  · rw [margin_of inner ih, tree, best, Tree.best_node (by simpa), line]; grind

theorem margin_eq (inner : ts ≠ []) :
    margin α (node t l ts) = l.cost + α - ((ts.map tree).map (best α)).sum :=
  margin_of inner fun c _ => best_eq c

/-- If no margin is negative at α, then below α every split pays for itself. -/
theorem whole_before (branching : Branching T) (lt : β < α)
    (margins : ∀ s ∈ standing T, 0 ≤ margin α s) : prune β T.tree = T.tree := by
  induction branching with | @node t l ts many _ ih =>
  by_cases inner : ts = []
  · simp [inner, tree]
  rw [tree, whole_node (by simpa), List.forall_mem_map]
  refine ⟨fun c hc => ih c hc (by grind [mem_standing]), ?_⟩
  -- The children are two at least, so their loss falls faster than that of one leaf.
  have falls (us : List Tree) :
      (us.map (best β)).sum + us.length * (α - β) ≤ (us.map (best α)).sum := by
    induction us with
    | nil => simp; grind
    | cons u us ih => have := Tree.best_rises (Rat.le_of_lt lt) u; simp; grind
  have two : (2 : Rat) ≤ ts.length := by
    have := List.length_pos_iff.mpr inner
    exact_mod_cast (by omega : 2 ≤ ts.length)
  have := Rat.mul_nonneg (a := ts.length - 2) (b := α - β) (by grind) (by grind)
  have := margins (node t l ts) (by simp [mem_standing, inner])
  have := falls (ts.map tree)
  grind [margin_eq inner]

/-- If the root's margin is not positive at α, then from α on it is a leaf. -/
theorem leaf_after (le : α ≤ β) (inner : ts ≠ []) (h : margin α (node t l ts) ≤ 0) :
    prune β (node t l ts).tree = .leaf l.cost := by
  have : prune α (node t l ts).tree = .leaf l.cost := by
    rw [tree, Tree.prune_node (by simpa)]; grind [margin_eq inner]
  simpa [this] using Tree.prune_nested le (node t l ts).tree

theorem cut_falls (branching : Branching T)
    (h : ∀ s ∈ removed k T, (0 ≤ margin α s ∨ α = 0) ∧ (s.number = k → margin α s ≤ 0)) :
    Falls α (cut k T).tree T.tree := by
  induction branching with | @node t l ts many below ih =>
  rw [removed] at h; rw [cut]
  by_cases here : t = k <;> simp only [here, if_true, if_false] at h ⊢
  · by_cases inner : ts = []
    · exact inner ▸ .refl
    have own := (h (node k l ts) (by simp [mem_standing, inner])).2 rfl
    exact {
      pruning := by simpa [tree] using .cut
      not_early := fun β le => by rw [leaf_after le inner own]; simp [tree]
      not_late := fun β _ lt _ => whole_before (.node many below) lt (by grind) }
  · simp only [tree, List.map_map]
    exact .children fun c hc => ih c hc (by grind)

theorem cut_ne (h : removed k T ≠ []) : (cut k T).tree ≠ T.tree := by
  induction T with | node t l ts ih =>
  rw [removed] at h; rw [cut]; split
  · cases ts <;> simp_all [standing, tree]
  · simp_all [tree]; grind

theorem after_falls (branching : Branching T) (h : checkCuts α T cuts) :
    Falls α (after T cuts).tree T.tree ∧ (cuts ≠ [] → (after T cuts).tree ≠ T.tree) := by
  induction cuts generalizing T with
  | nil => exact ⟨.refl, by simp⟩
  | cons k cuts ih =>
    simp only [checkCuts, Bool.and_eq_true, List.all_eq_true, decide_eq_true_eq] at h
    obtain ⟨⟨stands, margins⟩, rest⟩ := h
    have first := cut_falls branching fun s hs => (margins s hs).2
    have others := (ih branching.cut rest).1
    refine ⟨others.trans first, fun _ same => cut_ne (k := k) (T := T) (by simpa using stands) ?_⟩
    exact first.pruning.antisymm (same ▸ others.pruning)

/-- What some splits are worth at β: the cost that they save, less β for each leaf that they add. -/
def worth (β : Rat) (ss : List Numbered) : Rat := (ss.map saved).sum - β * (ss.map added).sum

theorem worth_append {ss ss'} : worth β (ss ++ ss') = worth β ss + worth β ss' := by
  simp [worth]; grind

@[simp] theorem worth_nil : worth β [] = 0 := by simp [worth]; grind

theorem loss_standing (T : Numbered) : loss β T.tree + worth β (standing T) = T.line.cost + β := by
  induction T with | node t l ts ih =>
  by_cases inner : ts = []
  · simp [inner, tree, standing, line]; grind
  have : ((ts.map tree).map (loss β)).sum + worth β (ts.flatMap standing) =
      (ts.map (·.line.cost)).sum + β * ts.length := by
    clear inner
    induction ts <;> simp_all [worth_append] <;> grind
  rw [tree, Tree.loss_node (by simpa), standing, if_neg inner, ← List.singleton_append, worth_append]
  have own : worth β [node t l ts] = l.cost - (ts.map (·.line.cost)).sum - β * (ts.length - 1) := by
    simp [worth, saved, added, children, line.eq_1, Rat.intCast_natCast]; grind
  grind [line.eq_1]

theorem loss_cut (T : Numbered) : loss β (cut k T).tree = loss β T.tree + worth β (removed k T) := by
  induction T with | node t l ts ih =>
  rw [cut, removed]; split
  · rw [loss_standing]; simp [tree, line]
  by_cases inner : ts = []
  · simp [inner]; grind
  rw [tree, tree, Tree.loss_node (by simpa), Tree.loss_node (by simpa)]
  clear inner
  induction ts <;> grind [worth_append, worth_nil]

/-- Cuts raise the cost by what their splits saved, and take away the leaves that those added. -/
theorem after_figures (T : Numbered) (cuts : List Nat) :
    (after T cuts).tree.cost = T.tree.cost + ((removedBy T cuts).map saved).sum ∧
    (after T cuts).tree.leaves = T.tree.leaves - ((removedBy T cuts).map added).sum := by
  have losses (β) : loss β (after T cuts).tree = loss β T.tree + worth β (removedBy T cuts) := by
    induction cuts generalizing T <;> grind [after, removedBy, loss_cut, worth_append, worth_nil]
  have zero := losses 0
  have one := losses 1
  simp only [loss, worth] at zero one
  refine ⟨by grind, Rat.intCast_inj.mp ?_⟩
  push_cast; grind

end Certificate.Numbered
