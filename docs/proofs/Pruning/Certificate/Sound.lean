import Pruning.Certificate.Margins

/-!
# What the checker accepts is the true path

The induction runs from the last step back. A leaf is whole at every α. If a step's tree is whole
up to that step's alpha, and the cuts that led to it fall there, then the tree before it is whole
until just that alpha.
-/

namespace Certificate

open Numbered Tree

variable {c : Certificate} {T : Numbered} {last : Step} {steps : List Step} {first : Bool}

theorem waiting_sound {formula t nodes ts} (h : waiting formula t nodes = some ts) :
    ts.flatMap lines = nodes.zipIdx t ∧ ∀ T ∈ ts, Branching T := by
  induction nodes generalizing t ts with
  | nil => simp_all [waiting]
  | cons line later ih =>
    simp only [waiting, Option.bind_eq_bind, Option.bind_eq_some_iff, Option.ite_none_right_eq_some,
      Option.some.injEq] at h
    obtain ⟨us, read, ⟨many, enough, -⟩, rfl⟩ := h
    obtain ⟨listed, branching⟩ := ih read
    refine ⟨by simp [lines, ← List.flatMap_append, listed], List.forall_mem_cons.mpr ⟨?_, ?_⟩⟩
    · exact .node (by grind) fun u hu => branching u (List.mem_of_mem_take hu)
    · exact fun u hu => branching u (List.mem_of_mem_drop hu)

theorem readTree_sound {formula nodes} (h : readTree formula nodes = some T) :
    T.lines = nodes.zipIdx ∧ Branching T := by
  unfold readTree at h; split at h
  next read => cases h; simpa using waiting_sound read
  next => cases h

theorem checkSteps_sweep (branching : Branching T) (nonneg : 0 ≤ last.alpha)
    (start : first → last.alpha = 0) (h : checkSteps first last T steps) :
    Sweep last.alpha T.tree (described last.alpha T steps) ∧
      (first = false → ∀ β, 0 ≤ β → β ≤ last.alpha → prune β T.tree = T.tree) := by
  induction steps generalizing first last T with
  | nil =>
    obtain ⟨t, l, ts⟩ := T
    obtain rfl : ts = [] := by simpa [checkSteps, Numbered.children] using h
    simpa [described, Numbered.tree] using .last
  | cons step steps ih =>
    simp only [checkSteps, Bool.and_eq_true, decide_eq_true_eq] at h
    obtain ⟨⟨⟨⟨⟨rises, some, -⟩, cuts⟩, -⟩, -⟩, rest⟩ := h
    have later : 0 ≤ step.alpha := by grind
    obtain ⟨sweep, outlasts⟩ := ih branching.after later (by simp) rest
    obtain ⟨falls, smaller⟩ := after_falls branching cuts
    obtain ⟨next, whole⟩ := falls.step (smaller some) later (outlasts rfl)
    exact ⟨.more nonneg (by grind) whole (next ▸ sweep), by grind⟩

/-- The steps state each tree's alpha, its leaves, and its rise from the cost before. -/
def States : Rat → List Step → List Tree.Step → Prop
  | _, [], [] => True
  | before, stated :: steps, step :: path =>
    stated.alpha = step.alpha ∧ stated.leaves = step.tree.leaves ∧
      stated.rise = step.tree.cost - before ∧ States step.tree.cost steps path
  | _, _, _ => False

theorem checkSteps_states {before} (leaves : last.leaves = T.tree.leaves)
    (rise : last.rise = T.tree.cost - before) (h : checkSteps first last T steps) :
    States before (last :: steps) (described last.alpha T steps) := by
  induction steps generalizing first last T before with
  | nil => simp [States, described, *]
  | cons step steps ih =>
    simp only [checkSteps, Bool.and_eq_true, decide_eq_true_eq] at h
    have := after_figures T step.cuts
    exact ⟨rfl, leaves, rise, ih (by grind) (by grind) h.2⟩

/-- An accepted certificate lists a tree. Its cuts give that tree's weakest-link path, and the
figures that it states are that path's. -/
theorem accepted_is_path (h : c.accepted) :
    ∃ T₀, readTree c.cost c.nodes = some T₀ ∧ T₀.lines = c.nodes.zipIdx ∧
      described 0 T₀ c.steps.tail = path T₀.tree ∧
      States T₀.tree.cost c.steps (path T₀.tree) ∧ c.rootCost = T₀.tree.rootCost := by
  unfold accepted at h; split at h
  next T start steps read listed =>
    simp only [Bool.and_eq_true, decide_eq_true_eq] at h
    obtain ⟨⟨root, rfl⟩, checked⟩ := h
    obtain ⟨lines, branching⟩ := readTree_sound read
    have sweep := (checkSteps_sweep branching Rat.le_refl (fun _ => rfl) checked).1
    have same := sweep.unique (sweep_path branching.coherent)
    refine ⟨T, read, lines, by simpa [listed] using same, ?_, ?_⟩
    · exact listed ▸ same ▸ checkSteps_states rfl (by grind) checked
    · cases T; simpa [Numbered.tree, Tree.rootCost, line] using root
  · cases h

/-- From each step's alpha until the next's, its tree is the smallest pruning of least loss. -/
theorem accepted_is_optimal {T₀ step α} (h : c.accepted) (read : readTree c.cost c.nodes = some T₀)
    (mem : step ∈ described 0 T₀ c.steps.tail) (covers : step.Covers α) :
    step.tree ≼ T₀.tree ∧ ∀ S, S ≼ T₀.tree →
      loss α step.tree ≤ loss α S ∧ (loss α S = loss α step.tree → step.tree ≼ S) := by
  have sweep := sweep_path (readTree_sound read).2.coherent
  replace mem : step ∈ path T₀.tree := by grind [accepted_is_path h]
  rw [← (sweep.exact (Rat.le_trans (sweep.later mem).1 covers.1) mem).mpr covers]
  exact ⟨prune_isPruning .., fun S h => ⟨prune_least h, fun _ => prune_smallest h (by grind)⟩⟩

end Certificate
