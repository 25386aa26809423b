/-!
# Trees, their loss, and `prune`

Pruning sees nothing of a tree but its shape, and what each node would cost as a leaf.
-/

/-- A node t with its cost C(t) as a leaf, which may be any rational, and its children. -/
inductive Tree where
  | node (rootCost : Rat) (children : List Tree)

/-- Two lists of one length, whose members are related place by place. -/
inductive Pointwise {A : Type} (R : A → A → Prop) : List A → List A → Prop where
  | nil : Pointwise R [] []
  | cons {a b as bs} : R a b → Pointwise R as bs → Pointwise R (a :: as) (b :: bs)

namespace Tree

/-- A leaf is a node without children. -/
abbrev leaf (c : Rat) : Tree := node c []

/-- C(t), the cost of the root alone. -/
def rootCost : Tree → Rat
  | node c _ => c

/-- |T|, the number of leaves. -/
def leaves : Tree → Nat
  | node _ ts => if ts = [] then 1 else (ts.map leaves).sum

/-- C(T), the sum of the leaves' costs. -/
def cost : Tree → Rat
  | node c ts => if ts = [] then c else (ts.map cost).sum

/-- Cα(T) = C(T) + α|T|. -/
def loss (α : Rat) (T : Tree) : Rat := T.cost + α * T.leaves

/-- `S ≼ T`: S is T with any number of its nodes made leaves. -/
inductive IsPruning : Tree → Tree → Prop where
  | cut {c ts} : IsPruning (leaf c) (node c ts)
  | keep {c ss ts} : Pointwise IsPruning ss ts → IsPruning (node c ss) (node c ts)

@[inherit_doc] infix:50 " ≼ " => IsPruning

/-- Prune the children, and then make the node a leaf unless that raises the loss. -/
def prune (α : Rat) : Tree → Tree
  | node c ts =>
    let branch := node c (ts.map (prune α))
    if loss α (leaf c) ≤ loss α branch then leaf c else branch

end Tree
