(* The engine's sums of products never leave their words. *)
From Sotto Require Export Sums.
From Sotto Require Import Constants.

(* Multiplies and adds in a signed word that wraps around. *)
Definition accumulate bits (terms : list (Z * Z)) start := fold_left (fun s t => signed bits (s + fst t * snd t)) terms start.
Definition exact_sum (terms : list (Z * Z)) start := start + sum terms (fun t => fst t * snd t).

Definition bounded (terms : list (Z * Z)) count left right :=
  len terms <= count /\ forall t, In t terms -> Z.abs (fst t) <= left /\ Z.abs (snd t) <= right.

(* SplitWeights. *)
Definition low_part w := signed kernel.SplitBits w.
Definition high_part w := (w - low_part w) / 2 ^ kernel.SplitBits.

Definition largest_word := 2 ^ (kernel.wordBits - 1).

Lemma accumulate_exact bits left right : 0 < bits -> 0 <= left * right -> forall terms count start,
  bounded terms count left right -> Z.abs start + count * (left * right) < 2 ^ (bits - 1) ->
  accumulate bits terms start = exact_sum terms start.
Proof.
  unfold accumulate, exact_sum, bounded, len. intros Hb Hp. induction terms as [|t terms IH]; intros count start [Hc H] Room; [simpl; ring|].
  cbn [fold_left sum length] in *. destruct (H t (or_introl eq_refl)) as [Hl Hr]. pose proof (abs_product _ _ _ _ Hl Hr) as Term.
  clear Hl Hr. set (product := fst t * snd t) in *. set (most := left * right) in *. assert (most <= count * most) by nia.
  rewrite signed_fits, (IH (count - 1)); [ring| |lia|easy|unfold fits; lia]. split; [lia|]. intros. apply H. now right.
Qed.

(* MulAdd and MulAddPacked, and Modulus.Dot, on any 27-bit words: also those of a hostile peer. *)
Theorem word_sums_fit terms start : Z.abs start <= 12 * 2 ^ kernel.wordBits ->
  bounded terms (Z.max kernel.maxTerms kernel.chunk) largest_word largest_word -> accumulate 64 terms start = exact_sum terms start.
Proof. intros Hs H. eapply accumulate_exact; [| |exact H|]; unfold largest_word; lia. Qed.

(* MulAdd cuts any number of terms into chunks, and centres the sum after each. *)
Definition mul_add q (chunks : list (list (Z * Z))) start := fold_left (fun s terms => centre q (accumulate 64 terms s)) chunks start.

Theorem mul_add_is_exact q chunks start : 0 < q < 2 ^ kernel.wordBits -> Z.abs start <= 12 * q -> chunks <> [] ->
  Forall (fun terms => bounded terms kernel.maxTerms largest_word largest_word) chunks ->
  mul_add q chunks start = centre q (exact_sum (concat chunks) start).
Proof.
  intros Hq Hs Some H. revert start Hs Some. induction H as [|terms rest [Count Words] _ IH]; intros start Hs Some; [easy|].
  cbn [mul_add fold_left concat]. rewrite word_sums_fit; [|lia|split; [lia|easy]].
  destruct rest as [|next rest]; [now rewrite app_nil_r|]. fold (mul_add q (next :: rest) (centre q (exact_sum terms start))).
  rewrite IH; [|pose proof (centre_small q (exact_sum terms start)); Z.div_mod_to_equations; lia|easy].
  apply centre_congruent. unfold exact_sum. rewrite centre_keeps, sum_app. by_ring.
Qed.

(* weighColumn, on centred words. *)
Theorem column_sums_fit terms : bounded terms scan.Rows (scan.Q0 / 2) (scan.Q0 / 2) -> accumulate 64 terms 0 = exact_sum terms 0.
Proof. intros H. now eapply accumulate_exact; [| |exact H|]. Qed.

(* Products.Exact: helper noise times digits, and a row's noise times the query. *)
Theorem noise_sums_fit terms :
  bounded terms (Z.max (scan.Groups * scan.Helpers) scan.MaxDimension) (lattice.noiseBits / 2) (2 ^ 31) ->
  accumulate 64 terms 0 = exact_sum terms 0.
Proof. intros H. now eapply accumulate_exact; [| |exact H|]. Qed.

(* A ledger's balance, which gains one centred word for each block. *)
Theorem balances_fit terms start : Z.abs start <= largest_word -> bounded terms (2 ^ 36) largest_word 1 ->
  accumulate 64 terms start = exact_sum terms start.
Proof. intros Hs H. eapply accumulate_exact; [| |exact H|]; unfold largest_word in *; lia. Qed.

Theorem weights_split w : Z.abs w <= largest_word ->
  w = low_part w + 2 ^ kernel.SplitBits * high_part w /\
  Z.abs (low_part w) <= 2 ^ (kernel.SplitBits - 1) /\ Z.abs (high_part w) <= 2 ^ (kernel.SplitBits - 1).
Proof. unfold high_part, low_part, signed, largest_word. Z.div_mod_to_equations. lia. Qed.

(* MulPairs, between the reductions of multiplyShelf: bytes times parts of weights. *)
Theorem byte_sums_fit terms :
  bounded terms (Z.max kernel.MaxByteTerms (scan.runsPerReduction * scan.RunColumns)) 128 (2 ^ (kernel.SplitBits - 1)) ->
  accumulate 32 terms 0 = exact_sum terms 0.
Proof. intros H. now eapply accumulate_exact; [| |exact H|]. Qed.
