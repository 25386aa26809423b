import Pruning.Tree

/-!
# Weakest links

The strength g(t) of a split, and what it is to cut the weakest. The lemmas here say only that this
makes a tree smaller, which Lean asks for before it accepts the definition of the path.
-/

namespace Tree

/-- The subtree Tₜ under each inner node t. -/
def splits : Tree → List Tree
  | node c ts => if ts = [] then [] else node c ts :: ts.flatMap splits

/-- g(t) = (C(t) − C(Tₜ)) / (|Tₜ| − 1). In Lean, x / 0 is 0. -/
def g (t : Tree) : Rat := (t.rootCost - t.cost) / (t.leaves - 1)

/-- The least g(t) of the inner nodes. A leaf has none. -/
def leastG (T : Tree) : Option Rat := (T.splits.map g).min?

/-- Make a leaf of every node whose g(t) is `least`, all at once. -/
def cut (least : Rat) : Tree → Tree
  | node c ts => if g (node c ts) = least then leaf c else node c (ts.map (cut least))

/-- An only child costs what its parent does, as it must if both hold the same rows.
funtree has no split with one child, so all of its trees are coherent. -/
def Coherent (T : Tree) : Prop := ∀ c t, node c [t] ∈ splits T → t.rootCost = c

/-- The number of inner nodes. -/
def size (T : Tree) : Nat := T.splits.length

@[induction_eliminator]
theorem induction {P : Tree → Prop} (node : ∀ c ts, (∀ t ∈ ts, P t) → P (node c ts)) : ∀ T, P T
  | .node c ts => node c ts fun t _ => induction node t

theorem mem_splits {s c ts} :
    s ∈ splits (node c ts) ↔ ts ≠ [] ∧ (s = node c ts ∨ ∃ t ∈ ts, s ∈ splits t) := by
  rw [splits]; split <;> simp [*]

theorem leastG_eq_some {T least} :
    leastG T = some least ↔ (∃ t ∈ splits T, g t = least) ∧ ∀ t ∈ splits T, least ≤ g t := by
  simp [leastG, List.min?_eq_some_iff]

theorem size_node (c ts) : size (node c ts) = if ts = [] then 0 else (ts.map size).sum + 1 := by
  rw [size, splits]; split <;> simp; rfl

theorem size_cut_le (least T) : size (cut least T) ≤ size T := by
  induction T with | node c ts ih =>
  have : (ts.map (size ∘ cut least)).sum ≤ (ts.map size).sum := by
    induction ts <;> grind
  rw [cut]; split <;> simp [size_node] <;> grind

theorem size_cut_lt {T t} (h : t ∈ splits T) : size (cut (g t) T) < size T := by
  induction T with | node c ts ih =>
  rw [cut]; split
  · grind [size_node, mem_splits]
  · obtain ⟨u, hu, lt⟩ : ∃ u ∈ ts, size (cut (g t) u) < size u := by grind [mem_splits]
    have le (us : List Tree) : (us.map (size ∘ cut (g t))).sum ≤ (us.map size).sum := by
      induction us <;> grind [size_cut_le]
    obtain ⟨l, r, rfl⟩ := List.append_of_mem hu
    have := le l; have := le r
    simp [size_node]; omega

theorem size_cut_least {T least} (h : leastG T = some least) : size (cut least T) < size T := by
  obtain ⟨⟨t, ht, rfl⟩, -⟩ := leastG_eq_some.mp h
  exact size_cut_lt ht

end Tree
