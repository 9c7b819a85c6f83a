(* Congruences, in a form that [rewrite] can use. *)
From Coq Require Export ZArith Lia List Morphisms Setoid.
From Coq Require Import Znumtheory.
Export ListNotations.
#[global] Open Scope Z_scope.

Variant congruent (n a b : Z) : Prop := Congruent k : a = b + k * n -> congruent n a b.
Notation "a == b [mod n ]" := (congruent n a b) (at level 70, b at next level).

Lemma congruent_eq n a b : a = b -> a == b [mod n].
Proof. exists 0. lia. Qed.

Ltac by_ring := apply congruent_eq; ring.

#[global] Instance congruent_equivalence n : Equivalence (congruent n).
Proof.
  split.
  - intros a. by_ring.
  - intros a b [k ->]. exists (- k). ring.
  - intros a b c [k ->] [l ->]. exists (k + l). ring.
Qed.

#[global] Instance add_congruent n : Proper (congruent n ==> congruent n ==> congruent n) Z.add.
Proof. intros a b [k ->] c d [l ->]. exists (k + l). ring. Qed.

#[global] Instance sub_congruent n : Proper (congruent n ==> congruent n ==> congruent n) Z.sub.
Proof. intros a b [k ->] c d [l ->]. exists (k - l). ring. Qed.

#[global] Instance opp_congruent n : Proper (congruent n ==> congruent n) Z.opp.
Proof. intros a b [k ->]. exists (- k). ring. Qed.

#[global] Instance mul_congruent n : Proper (congruent n ==> congruent n ==> congruent n) Z.mul.
Proof. intros a b [k ->] c d [l ->]. exists (k * d + b * l + k * l * n). ring. Qed.

#[global] Instance pow_congruent n : Proper (congruent n ==> eq ==> congruent n) Z.pow.
Proof.
  intros a b H e _ <-. destruct (Z_lt_le_dec e 0) as [He|He].
  - now rewrite !Z.pow_neg_r.
  - pattern e. apply natlike_ind; [reflexivity| |exact He].
    intros x Hx IH. rewrite !Z.pow_succ_r by lia. now apply mul_congruent.
Qed.

Lemma mod_congruent n a : a mod n == a [mod n].
Proof. exists (- (a / n)). pose proof (Z_div_mod_eq_full a n). lia. Qed.

Lemma congruent_mod n a b : a == b [mod n] <-> a mod n = b mod n.
Proof.
  split.
  - intros [k ->]. apply Z_mod_plus_full.
  - intros H. now rewrite <- (mod_congruent n a), H, mod_congruent.
Qed.

Lemma congruent_small n a b : a == b [mod n] -> - n < a - b < n -> a = b.
Proof. intros [k ->] H. assert (k = 0) by nia. lia. Qed.

Lemma congruent_factor n m a b : (n | m) -> a == b [mod m] -> a == b [mod n].
Proof. intros [f ->] [k ->]. exists (k * f). ring. Qed.

Lemma congruent_zero n a : a == 0 [mod n] <-> (n | a).
Proof. split; intros [k H]; exists k; lia. Qed.

(* The Chinese remainder theorem's uniqueness. *)
Lemma congruent_product n m a b : rel_prime n m -> a == b [mod n] -> a == b [mod m] -> a == b [mod n * m].
Proof.
  intros Hnm [k Hk] [l Hl]. destruct (Gauss n m l) as [j ->]; [exists k; lia|exact Hnm|].
  exists j. lia.
Qed.

(* The residue nearest to zero, for an odd n. *)
Definition centre (n x : Z) := (x + n / 2) mod n - n / 2.

Lemma centre_unique n x v : Z.abs v <= (n - 1) / 2 -> x == v [mod n] -> centre n x = v.
Proof.
  intros Hv [k ->]. unfold centre. replace (v + k * n + n / 2) with (v + n / 2 + k * n) by ring.
  rewrite Z_mod_plus_full, Z.mod_small; Z.div_mod_to_equations; lia.
Qed.

Lemma centre_keeps n x : centre n x == x [mod n].
Proof. unfold centre. rewrite mod_congruent. by_ring. Qed.

Lemma centre_small n x : 0 < n -> Z.abs (centre n x) <= n / 2.
Proof. unfold centre. intros. Z.div_mod_to_equations. lia. Qed.

Lemma centre_congruent n x y : x == y [mod n] -> centre n x = centre n y.
Proof. intros H. unfold centre. f_equal. apply congruent_mod. now rewrite H. Qed.

(* What a signed word of the given bits keeps of x. *)
Definition signed (bits x : Z) := (x + 2 ^ (bits - 1)) mod 2 ^ bits - 2 ^ (bits - 1).

Definition fits (bits x : Z) := - 2 ^ (bits - 1) <= x < 2 ^ (bits - 1).

Lemma power_halves bits : 0 < bits -> 2 ^ bits = 2 * 2 ^ (bits - 1).
Proof. intros. rewrite <- Z.pow_succ_r by lia. f_equal. lia. Qed.

Lemma signed_fits bits x : 0 < bits -> fits bits x -> signed bits x = x.
Proof. unfold fits, signed. intros Hb Hx. rewrite (power_halves bits), Z.mod_small; lia. Qed.

Lemma abs_product a b x y : Z.abs a <= x -> Z.abs b <= y -> Z.abs (a * b) <= x * y.
Proof. intros. rewrite Z.abs_mul. apply Z.mul_le_mono_nonneg; lia. Qed.

(* bits.Len. *)
Definition bit_length k := Z.log2_up (k + 1).

Lemma bit_length_spec k : 0 <= k -> k < 2 ^ bit_length k.
Proof. intros. enough (k + 1 <= 2 ^ bit_length k) by lia. apply Z.log2_up_le_pow2; [lia|reflexivity]. Qed.
