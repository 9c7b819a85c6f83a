(* A residue modulo Q, as two limbs and as balanced digits. *)
From Sotto Require Export Sums.
From Sotto Require Import Constants.

Definition combine_shares share0 share1 := centre lattice.modulus (share0 * scan.Q1 + share1 * scan.Q0).

(* The last digit takes what is left. *)
Fixpoint split_digits (later : nat) z :=
  match later with
  | O => [z]
  | S later => let low := signed lattice.digitBits z in low :: split_digits later ((z - low) / 2 ^ lattice.digitBits)
  end.

Definition digit l z := nth (Z.to_nat l) (split_digits (Z.to_nat (lattice.digits - 1)) z) 0.

(* toShares leaves x over the other limb's prime. *)
Theorem limbs_combine x share0 share1 : Z.abs x <= lattice.modulus / 2 ->
  share0 * scan.Q1 == x [mod scan.Q0] -> share1 * scan.Q0 == x [mod scan.Q1] -> combine_shares share0 share1 = x.
Proof.
  intros Hx H0 H1. apply centre_unique; [exact Hx|]. apply (congruent_product scan.Q0 scan.Q1).
  - now apply Znumtheory.Zgcd_1_rel_prime.
  - rewrite H0. now exists share1.
  - rewrite H1. exists share0. ring.
Qed.

Lemma digits_spec z : exists low middle high,
  split_digits (Z.to_nat (lattice.digits - 1)) z = [low; middle; high] /\
  z = low + 2 ^ lattice.digitBits * (middle + 2 ^ lattice.digitBits * high) /\ fits lattice.digitBits low /\ fits lattice.digitBits middle.
Proof.
  assert (Step : forall z, let low := signed lattice.digitBits z in
    z = low + 2 ^ lattice.digitBits * ((z - low) / 2 ^ lattice.digitBits) /\ fits lattice.digitBits low).
  { intros x. unfold fits, signed. cbv zeta. Z.div_mod_to_equations. lia. }
  change (Z.to_nat (lattice.digits - 1)) with 2%nat. cbn [split_digits]. do 3 eexists. split; [reflexivity|].
  destruct (Step z) as [E ?]. set (rest := (z - _) / _) in *. destruct (Step rest) as [<- ?]. easy.
Qed.

Theorem digits_rebuild z : sum (range lattice.digits) (fun l => 2 ^ (lattice.digitBits * l) * digit l z) = z.
Proof.
  unfold digit. destruct (digits_spec z) as (low & middle & high & -> & -> & _).
  change (range lattice.digits) with [0; 1; 2]. cbn [sum].
  change (Z.to_nat 0) with 0%nat. change (Z.to_nat 1) with 1%nat. change (Z.to_nat 2) with 2%nat. cbn [nth]. lia.
Qed.

Theorem digits_are_small l z : Z.abs z <= lattice.modulus / 2 -> Z.abs (digit l z) <= 2 ^ (lattice.digitBits - 1).
Proof.
  unfold digit. destruct (digits_spec z) as (low & middle & high & -> & -> & H). unfold fits in H. intros Hz.
  destruct (Z.to_nat l) as [|[|[|[|]]]]; cbn [nth]; Z.div_mod_to_equations; lia.
Qed.
