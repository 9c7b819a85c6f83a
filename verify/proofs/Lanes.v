(* The reductions that internal/simdgen writes for the vector kernels, on one lane of 32 bits. *)
From Sotto Require Export Congruence.
From Sotto Require Import Constants.

Definition is_limb q := q = scan.Q0 \/ q = scan.Q1.

(* NewModulus and Modulus.Factor. *)
Definition inverse q := Nat.iter 4 (fun x => signed 32 (x * (2 - q * x))) q.
Definition quotient q value := signed 32 (- centre q (value * 2 ^ 32) * inverse q).

(* Unfolding this on an unknown q would take minutes. *)
#[global] Opaque inverse.

(* Sums and low products wrap around alike, so it is enough to wrap before each other use. *)
Definition times q x value := signed 32 (x * value - x * quotient q value / 2 ^ 32 * q).
Definition shrink q x := x - x / 2 ^ simdgen.wordBits * q.
Definition min_unsigned x y := Z.min (x mod 2 ^ 32) (y mod 2 ^ 32).

Definition centre_lane q x :=
  let x := shrink q (signed 32 (x + q / 2)) in
  let x := min_unsigned x (x + q) in
  signed 32 (min_unsigned x (x - q) - q / 2).

(* Adds a sum of 64 bits into a word. *)
Definition flush q total word :=
  centre_lane q (times q (total / 2 ^ 32) (centre q (2 ^ 32)) + shrink q (total mod 2 ^ 32) + word).

Lemma signed_exact x v : fits 32 v -> x == v [mod 2 ^ 32] -> signed 32 x = v.
Proof. unfold signed, fits. intros H [k ->]. Z.div_mod_to_equations. lia. Qed.

Section Limb.
  Variable q : Z.
  Hypothesis limb : is_limb q.

  Let q_range : 2 ^ 26 < q < 2 ^ 27 /\ q = 2 * (q / 2) + 1.
  Proof. now destruct limb as [-> | ->]. Qed.

  Lemma centre_spec x : Z.abs (centre q x) <= q / 2 /\ centre q x == x [mod q].
  Proof. split; [apply centre_small; lia|apply centre_keeps]. Qed.

  Theorem quotient_is_nearest value : Z.abs value <= q / 2 -> Z.abs (value * 2 ^ 32 - quotient q value * q) <= q / 2.
  Proof.
    intros Hv. destruct (centre_spec (value * 2 ^ 32)) as [Small [k E]]. unfold quotient.
    assert (Inverse : q * inverse q == 1 [mod 2 ^ 32]) by (apply congruent_mod; destruct limb as [-> | ->]; now vm_compute).
    rewrite (signed_exact _ (- k)); [lia|unfold fits; nia|]. rewrite E.
    revert Inverse. generalize (inverse q). intros i Inverse.
    transitivity (- k * (q * i)); [exists (- value * i); ring|]. rewrite Inverse. by_ring.
  Qed.

  (* Shoup's multiplication. *)
  Theorem times_is_near x value : fits 32 x -> Z.abs value <= q / 2 ->
    times q x value == x * value [mod q] /\ - q < 4 * times q x value < 5 * q.
  Proof.
    intros Hx Miss%quotient_is_nearest. unfold times. set (product := x * quotient q value).
    apply (abs_product x _ (2 ^ 31)) in Miss; [|unfold fits in Hx; lia].
    pose proof (Z.mod_pos_bound product (2 ^ 32) eq_refl). assert (0 <= product mod 2 ^ 32 * q < 2 ^ 32 * q) by (clear Miss; nia).
    assert (2 ^ 32 * (x * value - product / 2 ^ 32 * q) = x * (value * 2 ^ 32 - quotient q value * q) + product mod 2 ^ 32 * q)
      by (rewrite Z.mod_eq by easy; subst product; ring).
    rewrite signed_fits by (unfold fits; lia). split; [exists (- (product / 2 ^ 32)); ring|lia].
  Qed.

  Lemma shrink_spec x : - 2 ^ 31 <= x < 2 ^ 32 -> shrink q x == x [mod q] /\ - q < 32 * shrink q x < 33 * q.
  Proof.
    unfold shrink. intros Hx. split; [exists (- (x / 2 ^ simdgen.wordBits)); ring|].
    clear q_range. destruct limb as [-> | ->]; Z.div_mod_to_equations; lia.
  Qed.

  Lemma min_unsigned_spec x : - q <= x < 2 * q -> min_unsigned x (x + q) = (if x <? 0 then x + q else x) /\
    (0 <= x -> min_unsigned x (x - q) = if x <? q then x else x - q).
  Proof.
    unfold min_unsigned. destruct q_range as [Range _]. clear q_range. intros.
    destruct (Z.ltb_spec x 0), (Z.ltb_spec x q); Z.div_mod_to_equations; lia.
  Qed.

  Theorem lanes_are_centred x : Z.abs x < 15 * q -> centre_lane q x = centre q x.
  Proof.
    intros Hx. unfold centre_lane. rewrite (signed_fits 32 (x + q / 2)) by (unfold fits; lia).
    destruct (shrink_spec (x + q / 2)) as [E Near]; [lia|]. set (y := shrink q _) in *.
    destruct (min_unsigned_spec y) as [-> _]; [lia|]. set (z := if y <? 0 then _ else _).
    assert (0 <= z < 2 * q /\ z == y [mod q]) as [Hz Ez].
    { subst z. destruct (Z.ltb_spec y 0); (split; [lia|]); [exists 1; ring|reflexivity]. }
    destruct (min_unsigned_spec z) as [_ Second]; [lia|]. rewrite Second by lia. set (r := if z <? q then _ else _).
    assert (0 <= r < q /\ r == z [mod q]) as [Hr Er].
    { subst r. destruct (Z.ltb_spec z q); (split; [lia|]); [reflexivity|exists (-1); ring]. }
    rewrite signed_fits by (unfold fits; lia). unfold centre. f_equal.
    rewrite <- (Z.mod_small r q Hr). apply congruent_mod. now rewrite Er, Ez.
  Qed.

  Theorem flush_is_exact total word : fits 64 total -> Z.abs word <= 12 * q -> flush q total word = centre q (total + word).
  Proof.
    intros Ht Hw. unfold flush. destruct (centre_spec (2 ^ 32)) as [Small Wrap].
    destruct (times_is_near (total / 2 ^ 32) (centre q (2 ^ 32))) as [High ?]; [|easy|].
    { clear - Ht. unfold fits in *. Z.div_mod_to_equations. lia. }
    destruct (shrink_spec (total mod 2 ^ 32)) as [Low ?]; [pose proof (Z.mod_pos_bound total (2 ^ 32)); lia|].
    rewrite lanes_are_centred by lia. apply centre_congruent. rewrite High, Low, Wrap, Z.mod_eq by easy. by_ring.
  Qed.
End Limb.
