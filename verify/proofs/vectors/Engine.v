(* Test vectors for internal/kernel, internal/scan and internal/lattice. *)
From Sotto Require Import Draw Constants.
From Sotto Require Accumulate Lanes Check Decode.

Definition limbs := [scan.Q0; scan.Q1].

Module TimesVectors.
  Import Lanes.

  Record case := { Q : Z; Value : Z; Quotient : Z; Words : list Z; Products : list Z }.

  Definition words := [- 2 ^ 31; 2 ^ 31 - 1; -1; 0] ++ each 4 (draw_signed 32).
  Definition case_of q value :=
    {| Q := q; Value := value; Quotient := quotient q value; Words := words; Products := map (fun x => times q x value) words |}.

  Redirect "times" Eval vm_compute in flat_map (fun q => map (case_of q) [1; q / 2; - (q / 2); draw_signed 26 q]) limbs.
End TimesVectors.

(* Count times the same product, at the ends of the range. *)
Module SumVectors.
  Import Accumulate.

  Record case := { Q : Z; Count : Z; Weight : Z; Word : Z; Start : Z; Result : Z }.

  Definition case_of q word start :=
    let term := (- largest_word, word) in
    {| Q := q; Count := kernel.maxTerms + 40; Weight := fst term; Word := word; Start := start;
       Result := mul_add q [repeat term (Z.to_nat kernel.maxTerms); repeat term 40] start |}.

  Redirect "sums" Eval vm_compute in [case_of scan.Q0 (- largest_word) (12 * scan.Q0); case_of scan.Q1 (largest_word - 1) (-12 * scan.Q1)].
End SumVectors.

(* Answers for two columns of a few monomials. Coefficients that are not listed are zero. *)
Module RingVectors.
  Import Polynomials.

  Record monomial := { Coefficient : Z; Power : Z }.
  Record case := { Columns : list (list monomial); Query : list (list monomial); Answer : list monomial }.

  Definition listed (p : poly) := map (fun m => {| Coefficient := fst m; Power := snd m |}) p.

  Definition case_of seed :=
    let column c : poly := map (fun i => (draw_signed 53 (seed + c + i), i)) [c; 1000 + seed; scan.Rows - 1] in
    let query c : poly := map (fun n => (draw_signed 53 (seed * c + n), kernel.Lanes * n)) [0; 70 + seed; scan.Groups - 1] in
    let y := total 2 (fun c => column c * query c)%poly in
    {| Columns := each 2 (fun c => listed (column c)); Query := each 2 (fun c => listed (query c));
       Answer := listed (map (fun i => (centre lattice.modulus (coefficient y i), i)) (nodup Z.eq_dec (map (fun m => snd m mod scan.Rows) y))) |}.

  Redirect "ring" Eval vm_compute in map case_of [1; 30].
End RingVectors.

(* Two blocks, with one column, of which λ weighs the rows of two groups. *)
Module CheckVectors.
  Import Check.

  Record answer := { Blocks : list (list Z); Passes : bool }.
  Record case := { Q : Z; Lambda : list Z; Rho : list Z; Beta : list Z; Tag : list Z; Answers : list answer }.

  Definition rows := kernel.Lanes + 2.
  Definition group_of row := row / kernel.Lanes.

  Definition case_of q :=
    let drawn count seed := item (each count (fun i => draw_signed 26 (seed + i))) 0 in
    let lambda := drawn rows 0 in
    let rho := drawn 2 (q mod 89) in
    let beta := drawn 2 60 in
    let stored := drawn (2 * rows) 100 in
    let column block row (_ : Z) := stored (block * rows + row) in
    let answer_with error :=
      let y block row := centre q (honest 1 group_of column (fun group _ => beta group) block row + error block row) in
      {| Blocks := each 2 (fun block => each rows (y block));
         Passes := passes q 2 rows 2 1 group_of column (fun group _ => beta group) y (lambda, rho) |} in
    {| Q := q; Lambda := each rows lambda; Rho := each 2 rho; Beta := each 2 beta;
       Tag := each 2 (fun group => centre q (tag 2 rows group_of column rho lambda group 0));
       Answers := map answer_with [
         fun _ _ => 0;
         fun block row => Z.b2z (row =? rows - 1) * block;
         (* Only someone who knew the weights could make these errors, which cancel. *)
         fun block row => Z.b2z (row =? 3) * (if block =? 0 then rho 1 else - rho 0);
         fun block row => Z.b2z (row =? 0) * lambda (rows - 1) - Z.b2z (row =? rows - 1) * lambda 0 ] |}.

  Redirect "check" Eval vm_compute in map case_of limbs.
End CheckVectors.

Module DecodeVectors.
  Import Decode.

  Record case := { Shares : list Z; Phase : Z; Quotient : Z; Residue : Z; Byte : Z }.

  Definition case_of (shares : Z * Z) residue :=
    let phase := combine_shares (fst shares) (snd shares) in
    {| Shares := [fst shares; snd shares]; Phase := phase; Quotient := rounded_quotient phase; Residue := residue; Byte := rounded_byte residue |}.

  (* The shares of x. The first factor is 1 / Q1 modulo Q0. *)
  Definition shares_of x :=
    let share0 := centre scan.Q0 (x * Zpow_facts.Zpow_mod scan.Q1 (scan.Q0 - 2) scan.Q0) in
    (share0, centre scan.Q1 ((x - share0 * scan.Q1) / scan.Q0)).

  (* Both sides of the points where rounding turns, and the ends of the range. *)
  Definition edges scale far last :=
    flat_map (fun x => [x - 1; x; x + 1]) [scale / 2; - (scale / 2); far * scale + scale / 2; - far * scale - scale / 2] ++ [last; - last].

  Redirect "decode" Eval vm_compute in
    map (fun x => case_of (shares_of (fst x)) (snd x))
      (combine (edges lattice.plainScale (2 ^ 29) (lattice.modulus / 2)) (edges lattice.byteScale 127 (scan.Q0 / 2))).
End DecodeVectors.
