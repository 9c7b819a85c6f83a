(* Party.Permute, and the order that the client draws for it. *)
From Sotto Require Export Shares.
From Coq Require Export Permutation.

(* One step of randomOrder: i takes the chosen place, and what was there goes last. *)
Fixpoint insert (chosen : nat) (i : Z) (order : list Z) :=
  match order, chosen with
  | [], _ => [i]
  | x :: rest, O => i :: rest ++ [x]
  | x :: rest, S chosen => x :: insert chosen i rest
  end.

Definition random_order (t : tape) k := fold_left (fun order i => insert (Z.to_nat (t [i] mod (i + 1))) i order) (range k) [].

(* One row of the client's one-hot matrix, applied to k shared numbers. *)
Definition pick bits t k (x : Z -> shared) from :=
  let row (share : shared -> Z) := sum (range k) (fun j => Z.b2z (from =? j) * share (x j)) in
  plus bits (deal bits t (row snd)) (shares bits (row fst) 0).

Lemma insert_permutes i order : forall chosen, Permutation (insert chosen i order) (i :: order).
Proof.
  induction order as [|x rest IH]; intros [|chosen]; simpl; try easy.
  - now rewrite <- Permutation_cons_append.
  - rewrite IH. constructor.
Qed.

Theorem random_order_permutes t k : Permutation (random_order t k) (range k).
Proof.
  unfold random_order. induction (range k) as [|i l IH] using rev_ind; [easy|].
  rewrite fold_left_app. simpl. rewrite insert_permutes, IH. apply Permutation_cons_append.
Qed.

Lemma holds_pick bits t k x from v : 0 <= from < k -> holds bits (x from) v -> holds bits (pick bits t k x from) v.
Proof.
  intros Hf Hx. unfold pick. rewrite !sum_one_hot. replace ((0 <=? from) && (from <? k))%bool with true by lia.
  eapply holds_congruent; [apply holds_plus; [apply holds_deal|now apply holds_shares]|].
  unfold holds in Hx. rewrite <- Hx. by_ring.
Qed.
