(* Arbitrary but fixed numbers, for test vectors. *)
From Sotto Require Export Shares.

Definition draw bits seed :=
  Z.land (Z.shiftr ((seed * 2654435761 + 1013904223) ^ (bits / 30 + 3)) 30) (Z.ones bits).

Definition draw_signed bits seed := draw bits seed - 2 ^ (bits - 1).

Definition tape_of seed : tape := fun path => let x := fold_left Z.add path seed in x * x * 40503 / 64.

(* f of 0, 1, …, n - 1. *)
Definition each {A} n (f : Z -> A) := map f (range n).

Definition item {A} (l : list A) (default : A) i := nth (Z.to_nat i) l default.

(* A Redirect of records prints all of them, and the test turns that into JSON. *)
#[export] Set Printing Depth 1000000.
#[export] Set Printing Width 1000000.
