import Lean.Data.Json
import Pruning.Certificate.Checker

/-!
# Running the definitions

`lake env lean --run Pruning/Run.lean` answers each line of its input with a line of JSON. A
rational is a string, and a tree is a list of its root's cost and its children:

    {"tree": ["3", ["1"], ["1/2"]], "alphas": ["0", "3/2"]}

A line may instead have a `certificate`, as funtree writes it. The answer says whether the checker
accepts it, and gives the path that it describes.
-/

open Lean Tree

instance : ToJson Rat := ⟨fun q => toString q⟩

instance : FromJson Rat where
  fromJson? json := do
    match ((← json.getStr?).splitOn "/").map String.toInt? with
    | [some n] => return n
    | [some n, some (d + 1 : Nat)] => return mkRat n (d + 1)
    | _ => throw s!"{json} is not a fraction"

def writeTree : Tree → Json
  | node c ts => toJson (toJson c :: ts.map writeTree)

partial def readTree (json : Json) : Except String Tree := do
  let c :: ts := (← json.getArr?).toList | throw "a node has no cost"
  return node (← fromJson? c) (← ts.mapM readTree)

instance : ToJson Tree := ⟨writeTree⟩

deriving instance ToJson for Step

deriving instance FromJson for Certificate.Node, Certificate.Step

def readCertificate (json : Json) : Except String Certificate := do
  let cost ← match ← json.getObjValAs? String "cost" with
    | "given" => pure .given
    | "error" => pure .error
    | "gini" => pure .gini
    | "squared error" => pure .squaredError
    | other => throw s!"{other} is not a cost"
  return ⟨cost, ← json.getObjValAs? _ "root_cost", ← json.getObjValAs? _ "nodes",
    ← json.getObjValAs? _ "steps"⟩

def check (json : Json) : Json :=
  match readCertificate json with
  | .error _ => json% { accepted: false }
  | .ok c => json% {
      accepted: $(c.accepted),
      path: $((Certificate.readTree c.cost c.nodes).map (Certificate.described 0 · c.steps.tail))
    }

def answer (line : String) : Except String Json := do
  let question ← Json.parse line
  if let .ok certificate := question.getObjVal? "certificate" then return check certificate
  let T ← readTree (← question.getObjVal? "tree")
  let alphas ← question.getObjValAs? (List Rat) "alphas"
  return json% {
    prune: $(alphas.map (prune · T)),
    loss: $(alphas.map (loss · T)),
    g: $(T.splits.map g),
    path: $(path T)
  }

def main : IO Unit := do
  let (input, output) := (← IO.getStdin, ← IO.getStdout)
  repeat
    let line ← input.getLine
    if line.isEmpty then break
    output.putStrLn (← IO.ofExcept (answer line)).compress
    output.flush
