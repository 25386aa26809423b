import Pruning.Path

/-!
# The certificate checker

This follows `read_tree` and `prove` in `funtree/verify/certificates/checker.py`, test for test.
Python keeps the set of the splits that are still standing. Here that is the tree which they make.
-/

namespace Certificate

/-- A line of `nodes`. A leaf states no margin. -/
structure Node where
  children : Nat
  stats : List Rat
  cost : Rat
  margin : Option Rat

/-- A line of `steps`. -/
structure Step where
  alpha : Rat
  leaves : Int
  rise : Rat
  cuts : List Nat
  deriving DecidableEq

/-- The `cost` of a certificate. -/
inductive Formula where
  | given | error | gini | squaredError

/-- A tree of a certificate's lines, each with its number. -/
inductive Numbered where
  | node (number : Nat) (line : Node) (children : List Numbered)

namespace Numbered

def number : Numbered → Nat | node t _ _ => t
def line : Numbered → Node | node _ line _ => line
def children : Numbered → List Numbered | node _ _ ts => ts

/-- The shape and the costs, which are all that pruning sees. -/
def tree : Numbered → Tree
  | node _ line ts => .node line.cost (ts.map tree)

/-- The lines with their numbers, parents first. -/
def lines : Numbered → List (Node × Nat)
  | node t line ts => (line, t) :: ts.flatMap lines

/-- The cost that a split saves. -/
def saved (t : Numbered) : Rat := t.line.cost - (t.children.map (·.line.cost)).sum

/-- The leaves that a split adds. -/
def added (t : Numbered) : Int := t.children.length - 1

/-- What a split is worth at α, with the positive margins of its children. -/
def margin (α : Rat) : Numbered → Rat
  | node t line ts =>
    if ts = [] then 0 else
      saved (node t line ts) - α * added (node t line ts) + (ts.map fun c => max 0 (margin α c)).sum

/-- The splits that are standing. -/
def standing : Numbered → List Numbered
  | node t line ts => if ts = [] then [] else node t line ts :: ts.flatMap standing

/-- The splits that go if node k is cut. -/
def removed (k : Nat) : Numbered → List Numbered
  | node t line ts => if t = k then standing (node t line ts) else ts.flatMap (removed k)

/-- Make a leaf of node k. -/
def cut (k : Nat) : Numbered → Numbered
  | node t line ts => if t = k then node t line [] else node t line (ts.map (cut k))

/-- The tree after some cuts. -/
def after (T : Numbered) : List Nat → Numbered
  | [] => T
  | k :: cuts => after (cut k T) cuts

/-- The splits that some cuts remove. -/
def removedBy (T : Numbered) : List Nat → List Numbered
  | [] => []
  | k :: cuts => removed k T ++ removedBy (cut k T) cuts

end Numbered

open Numbered

/-- A node's cost is what the formula makes of its stats. -/
def Formula.agrees (line : Node) : Formula → Bool
  | .given => true
  | .error => line.stats.max?.any (line.cost = line.stats.sum - ·)
  | .gini => line.cost = line.stats.sum - (line.stats.map (· ^ 2)).sum / orOne line.stats.sum
  | .squaredError => match line.stats with
    | n :: total :: squares :: _ => line.cost = squares - total ^ 2 / orOne n
    | _ => false
where orOne (n : Rat) := if n = 0 then 1 else n

/-- A split's stats are the sum of its children's. -/
def addsUp (line : Node) (ts : List Numbered) : Bool :=
  ts.isEmpty || ts.all (·.line.stats.length = line.stats.length) &&
    line.stats.zipIdx.all fun (amount, i) => amount = (ts.map (·.line.stats.getD i 0)).sum

/-- The subtrees that wait for a parent, once the lines from number t on are read, last first. -/
def waiting (formula : Formula) (t : Nat) : List Node → Option (List Numbered)
  | [] => some []
  | line :: later => do
    let ts ← waiting formula (t + 1) later
    let n := line.children
    if n ≠ 1 ∧ n ≤ ts.length ∧ addsUp line (ts.take n) ∧ formula.agrees line then
      some (node t line (ts.take n) :: ts.drop n)
    else none

/-- T₀, if the lines are one tree. -/
def readTree (formula : Formula) (nodes : List Node) : Option Numbered :=
  match waiting formula 0 nodes with
  | some [T] => some T
  | _ => none

/-- Each cut is of a standing split. Its margins are as stated, and it is neither late nor early. -/
def checkCuts (α : Rat) (T : Numbered) : List Nat → Bool
  | [] => true
  | k :: cuts =>
    !(removed k T).isEmpty &&
    (removed k T).all (fun t =>
      t.line.margin = some (margin α t) ∧ (0 ≤ margin α t ∨ α = 0) ∧
        (t.number = k → margin α t ≤ 0)) &&
    checkCuts α (cut k T) cuts

/-- The steps after `last`, whose tree is T. Only the first of all may stay at alpha 0. -/
def checkSteps (first : Bool) (last : Step) (T : Numbered) : List Step → Bool
  | [] => T.children.isEmpty
  | step :: steps =>
    (last.alpha < step.alpha ∨ first ∧ step.alpha = 0) &&
    (step.cuts ≠ [] ∧ step.cuts.Pairwise (· ≤ ·)) &&
    checkCuts step.alpha T step.cuts &&
    step.rise = ((removedBy T step.cuts).map saved).sum &&
    step.leaves = last.leaves - ((removedBy T step.cuts).map added).sum &&
    checkSteps false step (after T step.cuts) steps

/-- The path that some steps describe, from the tree T at α. -/
def described (α : Rat) (T : Numbered) : List Step → List Tree.Step
  | [] => [⟨α, none, T.tree⟩]
  | step :: steps =>
    ⟨α, some step.alpha, T.tree⟩ :: described step.alpha (after T step.cuts) steps

end Certificate

open Certificate in
/-- A certificate, without its format, its version and the digest of its tree. -/
structure Certificate where
  cost : Formula
  rootCost : Rat
  nodes : List Node
  steps : List Step

namespace Certificate

/-- The checker's answer. -/
def accepted (c : Certificate) : Bool :=
  match readTree c.cost c.nodes, c.steps with
  | some T, start :: steps =>
    c.rootCost = T.line.cost && start = ⟨0, T.tree.leaves, 0, []⟩ && checkSteps true start T steps
  | _, _ => false

end Certificate
