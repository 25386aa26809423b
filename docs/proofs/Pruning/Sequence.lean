import Pruning.Path
import Pruning.Strength

/-!
# The weakest-link sequence is the sequence of optimal subtrees

A step of the path gives what `prune` gives at the step's alpha. The rest is an induction along the
path: its first tree is optimal until the next step, and after that the next tree does as well.
-/

namespace Tree

variable {α start least : Rat} {T : Tree} {step next : Step} {steps : List Step}

/-- `prune` leaves a tree whole just when α is below its least g. -/
theorem prune_eq_self_iff_lt (coherent : Coherent T) (nonneg : 0 ≤ α) (h : leastG T = some least) :
    prune α T = T ↔ α < least := by
  grind [prune_eq_self_iff coherent nonneg, leastG_eq_some.mp h]

theorem prune_of_no_links (h : leastG T = none) : prune α T = T := by
  rw [leastG_eq_none.mp h, prune_leaf]

theorem cutUpTo_eq_prune (coherent : Coherent T) (nonneg : 0 ≤ α) : cutUpTo α T = prune α T := by
  fun_induction cutUpTo with
  | case1 T none => exact (prune_of_no_links none).symm
  | case2 T least h le ih =>
    rw [ih (coherent.pruning (cut_isPruning least T)), prune_cut coherent h le]
  | case3 T least h lt => exact ((prune_eq_self_iff_lt coherent nonneg h).mpr (by grind)).symm

/-- What `prune` gives as α rises from `start`: T is whole before `stop`, and is cut there. -/
inductive Sweep : Rat → Tree → List Step → Prop where
  | last {start c} : Sweep start (leaf c) [⟨start, none, leaf c⟩]
  | more {start stop T rest} (nonneg : 0 ≤ start) (le : start ≤ stop)
      (whole : ∀ α, 0 ≤ α → (prune α T = T ↔ α < stop)) : Sweep stop (prune stop T) rest →
      Sweep start T (⟨start, some stop, T⟩ :: rest)

theorem sweep_pathFrom (coherent : Coherent T) (nonneg : 0 ≤ start)
    (optimal : start = 0 ∨ prune start T = T) : Sweep start T (pathFrom start T) := by
  fun_induction pathFrom with
  | case1 start T none => exact leastG_eq_none.mp none ▸ .last
  | case2 start T least h stop ih =>
    have whole (α) (nonneg : 0 ≤ α) : prune α T = T ↔ α < stop := by
      grind [prune_eq_self_iff_lt coherent nonneg h]
    have le : start ≤ stop := by grind
    have later := Rat.le_trans nonneg le
    rw [cutUpTo_eq_prune coherent later] at ih ⊢
    exact .more nonneg le whole <|
      ih (coherent.pruning (prune_isPruning stop T)) later (.inr (prune_prune Rat.le_refl T))

theorem sweep_path (coherent : Coherent T) : Sweep 0 T (path T) :=
  sweep_pathFrom coherent Rat.le_refl (.inl rfl)

namespace Sweep

theorem starts (sweep : Sweep start T steps) : ∃ stop, steps[0]? = some ⟨start, stop, T⟩ := by
  cases sweep <;> simp

theorem ends (sweep : Sweep start T steps) :
    ∃ α, steps.getLast? = some ⟨α, none, leaf (rootCost T)⟩ := by
  induction sweep with
  | last => simp [rootCost]
  | more _ _ _ _ ih =>
    obtain ⟨α, ih⟩ := ih
    exact ⟨α, by simp [List.getLast?_cons, ih, (prune_isPruning ..).rootCost_eq]⟩

theorem later (sweep : Sweep start T steps) (h : step ∈ steps) :
    start ≤ step.alpha ∧ step.tree ≼ T := by
  induction sweep with
  | last => simp_all
  | more _ le _ _ ih =>
    obtain rfl | h := List.mem_cons.mp h
    · exact ⟨Rat.le_refl, .refl _⟩
    · exact ⟨Rat.le_trans le (ih h).1, (ih h).2.trans (prune_isPruning ..)⟩

theorem covers (sweep : Sweep start T steps) (h : start ≤ α) : ∃ step ∈ steps, step.Covers α := by
  induction sweep with
  | last => simpa [Step.Covers]
  | @more _ stop _ _ _ _ _ _ ih =>
    by_cases early : α < stop
    · exact ⟨_, List.mem_cons_self, h, by simpa⟩
    · grind

theorem exact (sweep : Sweep start T steps) (h : start ≤ α) (mem : step ∈ steps) :
    prune α T = step.tree ↔ step.Covers α := by
  induction sweep with
  | last => simp_all [Step.Covers]
  | @more start stop T rest nonneg le whole sweep ih =>
    have now := whole α (Rat.le_trans nonneg h)
    obtain rfl | mem := List.mem_cons.mp mem
    · simp [Step.Covers, now, h]
    by_cases early : α < stop
    · -- T is still whole, and every later tree is smaller.
      obtain ⟨after, smaller⟩ := sweep.later mem
      grind [Step.Covers, whole stop, (prune_isPruning stop T).antisymm]
    · rw [← ih (by grind) mem, prune_prune (by grind)]

/-- Only the first interval can be empty, and only if its tree is not optimal at its start. -/
theorem consecutive {i : Nat} (sweep : Sweep start T steps) (h : steps[i]? = some step)
    (h' : steps[i + 1]? = some next) :
    step.until = some next.alpha ∧ next.tree ≼ step.tree ∧ next.tree ≠ step.tree ∧
      (step.alpha < next.alpha ∨ i = 0 ∧ next.alpha = start ∧ prune start T ≠ T) := by
  induction sweep generalizing i with
  | last => simp at h'
  | @more start stop T rest nonneg le whole sweep ih =>
    match i with
    | 0 => grind [sweep.starts, whole start, whole stop, prune_isPruning]
    | i + 1 => grind [ih (i := i) h h', prune_prune (Rat.le_refl (a := stop)) T]

end Sweep

end Tree
