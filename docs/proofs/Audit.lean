import Lean

/-!
# What the proofs assume

After `lake build`, `lake env lean --run Audit.lean` goes through every declaration of every other
file here. It fails if one rests on an axiom beyond Lean's standard three. An unfinished proof rests
on `sorryAx`, and one that trusts the compiler on an axiom of its own.
-/

open Lean

def standard : List Name := [``propext, ``Classical.choice, ``Quot.sound]

/-- A module for each file, whether or not another imports it. -/
def modules : IO (Array Name) := do
  let files ← System.FilePath.walkDir "." fun folder => pure (folder.fileName != some ".lake")
  let names ← (files.filter (·.extension == some "lean")).mapM (moduleNameOfFileName · none)
  return names.erase `Audit

/-- Each declaration of these modules, private ones too, with the axioms under it. -/
def assumptions (modules : Array Name) : CoreM (Array (Name × Array Name)) := do
  let header := (← getEnv).header
  let ours := (header.moduleNames.zip header.moduleData).filter (·.1 ∈ modules)
  (ours.flatMap (·.2.constNames)).mapM fun name => return (name, ← collectAxioms name)

unsafe def main : IO UInt32 := do
  initSearchPath (← findSysroot)
  enableInitializersExecution
  let modules ← modules
  let env ← importModules (modules.map ({ module := · })) {} (loadExts := true)
  let found ← (assumptions modules).toIO' { fileName := "", fileMap := default } { env }
  let faults := found.flatMap fun (name, axioms) =>
    (axioms.filter (· ∉ standard)).map (s!"{name} rests on {·}")
  faults.forM IO.eprintln
  unless faults.isEmpty do return 1
  IO.println s!"{found.size} declarations rest on no axiom beyond {standard}"
  return 0
