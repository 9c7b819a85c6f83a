(* Test vectors for packages mpc and classify. *)
From Sotto Require Import Draw Constants Bayes.

Module CompareVectors.
  Record case := { Bits : Z; Client : list Z; Owner : list Z; Negative : list bool }.

  (* The first shares carry through every place, or just fail to. *)
  Definition case_of bits :=
    let top := 2 ^ (bits - 1) in
    let pairs := [(top - 1, 1); (top - 1, 0); (-1, 1); (top / 2, top / 2)] ++ each 4 (fun i => (draw bits i, draw bits (i + 9))) in
    let x := map (fun pair => shares bits (fst pair) (snd pair)) pairs in
    {| Bits := bits; Client := map fst x; Owner := map snd x; Negative := map (fun x => reveal (negative bits (tape_of bits) x)) x |}.

  Redirect "compare" Eval vm_compute in map case_of [1; 2; 3; 4; 6; 8; 12; 64; 65].
End CompareVectors.

Module ArgmaxVectors.
  Record case := { Bits : Z; Client : list Z; Owner : list Z; Draws : list Z; Order : list Z; Winner : Z }.

  Definition case_of bits value_bits k seed :=
    let t := tape_of seed in
    let x i := let client := draw bits (seed + 3 * i) in shares bits client (draw_signed value_bits (seed * 17 + i) - client) in
    {| Bits := bits; Client := each k (fun i => fst (x i)); Owner := each k (fun i => snd (x i));
       Draws := each k (fun i => branch t 0 [i] mod (i + 1)); Order := random_order (branch t 0) k; Winner := argmax bits k t x |}.

  (* Narrow values tie. Those that fill their bits break the theorem's hypothesis, so their winner
     depends on the exact order and matches, and shows that Go plays the same ones. *)
  Redirect "argmax" Eval vm_compute in
    flat_map (fun k => [case_of 10 1 k k; case_of 10 2 k (k + 20); case_of 8 8 k (k + 40); case_of 8 8 k (k + 60)]) [1; 2; 3; 4; 5; 6; 7; 11] ++
    [case_of 70 60 5 1].
End ArgmaxVectors.

(* Models with a number and then a column of three categories. Parameters and values are small
   integers. A Bayes model's variances are 1/2, so its terms of degree 2 have the weight -1. *)
Module BayesVectors.
  Record row_case := { Number : Z; Missing : bool; Category : Z; Inputs : list Z; Class : Z }.
  Record case := { Squares : bool; Bits : Z; Shift : Z; Mean : Z; Centre : Z; Bias : list Z; Weights : list (list Z);
                   Means : list Z; Table : list (list Z); Headroom : Z; Rows : list row_case }.

  Definition shift := 2 * classify.fractionBits.
  Definition one := 2 ^ classify.fractionBits.

  Definition case_of (squares : bool) classes seed :=
    let bits := if squares then 320 else 192 in
    let small class i := draw_signed 3 (seed + 10 * (class mod 3) + i) in (* Class 3 ties with class 0. *)
    let mean := 1 in
    let centre := -2 in
    let columns i := if i =? 0 then Numeric (offset (mean * one)) else Categorical 3 in
    let model class :=
      {| bias := small class 4 * 2 ^ shift;
         of_category _ c := small class (1 + c) * 2 ^ shift;
         terms _ := {| degree := 1; weight := small class 0 * one; middle := offset (centre * one) |} ::
           if squares then [{| degree := 2; weight := -1; middle := offset ((small class 5 + centre) * one) |}] else [] |} in
    let row_of i :=
      let number := 7 * i - 9 in
      let category := (i + seed) mod 4 - 1 in
      let r column := if column =? 0 then (if i =? 2 then None else Some (offset (number * one))) else Some category in
      {| Number := number; Missing := i =? 2; Category := category; Inputs := inputs squares 2 columns r;
         Class := classify squares 2 columns bits classes (tape_of i) model r |} in
    {| Squares := squares; Bits := bits; Shift := shift; Mean := mean; Centre := centre;
       Bias := each classes (fun class => small class 4); Weights := each classes (fun class => each 4 (small class));
       Means := each classes (fun class => small class 5);
       Table := each (classes - 1) (fun class => map (signed bits) (table squares 2 columns bits (model 0) (model (class + 1))));
       Headroom := headroom classes; Rows := each (if squares then 3 else 4) row_of |}.

  Redirect "bayes" Eval vm_compute in [case_of false 2 1; case_of true 4 2].
End BayesVectors.
