(* Party.Negative and Party.Less: the carry into the highest bit, by a tree over shared bits. *)
From Sotto Require Export Shares.
From Coq Require Import Bool.

Record place := { makes : shared_bit; passes : shared_bit }.

Definition bit_of (x : shared) i : shared_bit := (Z.testbit (fst x) i, Z.testbit (snd x) i).

Definition place_of t x i :=
  {| makes := deal_bit (branch t i) (fst (bit_of x i) && snd (bit_of x i)); passes := bit_of x i |}.

(* Lowest place first. An odd one stays the highest. *)
Fixpoint join_places t (l : list place) :=
  match l with
  | low :: high :: rest =>
    {| makes := xor (makes high) (multiply (branch t 0) (passes high) (makes low));
       passes := multiply (branch t 1) (passes high) (passes low) |} :: join_places (branch t 2) rest
  | _ => l
  end.

Fixpoint join_rounds (rounds : nat) t l :=
  match rounds with O => l | S rounds => join_rounds rounds (branch t 0) (join_places (branch t 1) l) end.

Definition negative bits t x :=
  let highest := bit_of x (bits - 1) in
  let places := map (place_of (branch t 0) x) (range (bits - 1)) in
  match join_rounds (Z.to_nat (Z.log2_up (bits - 1))) (branch t 1) places with
  | [] => highest
  | all :: _ => xor highest (makes all)
  end.

Definition less bits t x y := negative bits t (minus bits x y).

(* The carry out of some places, one at a time. *)
Definition ripple := fold_left (fun carry p => xorb (reveal (makes p)) (reveal (passes p) && carry)).

Lemma join_places_spec : forall l t,
  (forall carry, ripple (join_places t l) carry = ripple l carry) /\ 2 * len (join_places t l) <= len l + 1.
Proof.
  fix IH 1. intros [|low [|high rest]] t; [now split..|]. destruct (IH rest (branch t 2)) as [Same Half].
  split; [|unfold len in *; cbn [join_places length]; lia].
  intros carry. cbn [join_places ripple fold_left makes passes]. fold ripple. rewrite Same. f_equal.
  rewrite reveal_xor, !reveal_multiply.
  now destruct (reveal (makes high)), (reveal (passes high)), (reveal (makes low)), (reveal (passes low)), carry.
Qed.

Lemma join_rounds_spec rounds : forall t l, len l <= 2 ^ Z.of_nat rounds ->
  len (join_rounds rounds t l) <= 1 /\ ripple (join_rounds rounds t l) false = ripple l false.
Proof.
  induction rounds as [|rounds IH]; intros t l H; [easy|]. cbn [join_rounds].
  destruct (join_places_spec l (branch t 1)) as [<- Half]. apply IH. rewrite Nat2Z.inj_succ, Z.pow_succ_r in H; lia.
Qed.

Lemma ripple_adds t x n : 0 <= n ->
  Z.testbit (fst x + snd x) n = xorb (reveal (bit_of x n)) (ripple (map (place_of t x) (range n)) false).
Proof.
  intros Hn. destruct (Z.add_carry_bits (fst x) (snd x) false) as (carries & Sum & Next & First).
  rewrite Z.add_0_r in Sum. rewrite Sum, !Z.lxor_spec. f_equal. revert n Hn. apply natlike_ind; [easy|].
  intros n Hn IH. rewrite range_succ, map_app by easy. unfold ripple in *. rewrite fold_left_app, <- IH.
  cbn [map fold_left place_of makes passes]. rewrite reveal_deal, <- Z.div2_bits, Next by easy.
  rewrite !Z.lor_spec, !Z.land_spec, Z.lor_spec. unfold reveal, bit_of.
  now destruct (Z.testbit (fst x) n), (Z.testbit (snd x) n), (Z.testbit carries n).
Qed.

Theorem negative_is_highest_bit bits t x : 0 < bits -> reveal (negative bits t x) = Z.testbit (fst x + snd x) (bits - 1).
Proof.
  intros Hb. rewrite (ripple_adds (branch t 0)) by lia. unfold negative. set (places := map _ _).
  destruct (join_rounds_spec (Z.to_nat (Z.log2_up (bits - 1))) (branch t 1) places) as [One <-].
  - unfold places, len. rewrite map_length. fold (len (range (bits - 1))).
    rewrite len_range, Z2Nat.id by (apply Z.log2_up_nonneg || lia).
    destruct (Z.eq_dec bits 1) as [->|]; [easy|]. apply Z.log2_up_le_pow2; lia.
  - destruct (join_rounds _ _ _) as [|all [|]]; [now rewrite xorb_false_r| |unfold len in One; cbn [length] in One; lia].
    rewrite reveal_xor. cbn [ripple fold_left]. now rewrite andb_false_r, xorb_false_r.
Qed.

Lemma negative_spec bits t x v : 0 < bits -> holds bits x v -> fits bits v -> reveal (negative bits t x) = (v <? 0).
Proof.
  intros Hb Hx%congruent_mod Hv. rewrite negative_is_highest_bit by easy.
  rewrite <- (Z.mod_pow2_bits_low _ bits), Hx, Z.mod_pow2_bits_low, Z.testbit_eqb by lia. unfold fits in Hv.
  destruct (Z.ltb_spec v 0); [rewrite <- (Z.div_unique v _ (-1) (v + 2 ^ (bits - 1)))|rewrite Z.div_small]; easy || lia.
Qed.

Theorem less_correct bits t x y u v : 0 < bits -> holds bits x u -> holds bits y v -> fits bits (u - v) ->
  reveal (less bits t x y) = (u <? v).
Proof. intros. unfold less. rewrite (negative_spec _ _ _ (u - v)); [lia|easy|now apply holds_minus|easy]. Qed.
