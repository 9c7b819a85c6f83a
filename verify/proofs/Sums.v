(* Finite sums of integers. *)
From Sotto Require Export Congruence.
From Coq Require Import FinFun.

(* 0, 1, …, n - 1. *)
Definition range (n : Z) := map Z.of_nat (seq 0 (Z.to_nat n)).

Definition len {A} (l : list A) := Z.of_nat (length l).

Lemma in_range n i : In i (range n) <-> 0 <= i < n.
Proof.
  unfold range. rewrite in_map_iff. split.
  - intros (k & <- & H%in_seq). lia.
  - exists (Z.to_nat i). rewrite in_seq. lia.
Qed.

Lemma range_distinct n : NoDup (range n).
Proof. apply Injective_map_NoDup; [exact Nat2Z.inj|apply seq_NoDup]. Qed.

Lemma len_range n : 0 <= n -> len (range n) = n.
Proof. unfold len, range. rewrite map_length, seq_length. lia. Qed.

Lemma range_succ n : 0 <= n -> range (Z.succ n) = range n ++ [n].
Proof. intros. unfold range. rewrite Z2Nat.inj_succ, seq_S, map_app by lia. simpl. now rewrite Z2Nat.id. Qed.

Fixpoint sum {A} (l : list A) (f : A -> Z) := match l with [] => 0 | a :: l => f a + sum l f end.

Section Laws.
  Context {A : Type}.
  Implicit Types (l : list A) (f g : A -> Z).

  Lemma sum_le l f g : (forall a, In a l -> f a <= g a) -> sum l f <= sum l g.
  Proof. induction l; simpl; intros H; [lia|]. apply Z.add_le_mono; auto. Qed.

  Lemma sum_ext l f g : (forall a, In a l -> f a = g a) -> sum l f = sum l g.
  Proof. induction l; simpl; intros H; f_equal; auto. Qed.

  Lemma sum_congruent n l f g : (forall a, In a l -> f a == g a [mod n]) -> sum l f == sum l g [mod n].
  Proof. induction l; simpl; intros H; [reflexivity|]. apply add_congruent; auto. Qed.

  Lemma sum_add l f g : sum l (fun a => f a + g a) = sum l f + sum l g.
  Proof. induction l; simpl; lia. Qed.

  Lemma sum_scale l c f : sum l (fun a => c * f a) = c * sum l f.
  Proof. induction l; simpl; lia. Qed.

  Lemma sum_const l c : sum l (fun _ => c) = len l * c.
  Proof. unfold len. induction l; cbn [sum length]; lia. Qed.

  Lemma sum_zero l f : (forall a, In a l -> f a = 0) -> sum l f = 0.
  Proof. intros H. rewrite (sum_ext _ _ _ H), sum_const. ring. Qed.

  Lemma sum_bounded l f bound : (forall a, In a l -> Z.abs (f a) <= bound) -> Z.abs (sum l f) <= len l * bound.
  Proof.
    intros H. apply Z.abs_le. rewrite <- Z.mul_opp_r, <- !sum_const.
    split; apply sum_le; intros a Ha%H; lia.
  Qed.

  Lemma sum_app l l' f : sum (l ++ l') f = sum l f + sum l' f.
  Proof. induction l; simpl; lia. Qed.

  Lemma sum_map {B} (h : B -> A) (l : list B) f : sum (map h l) f = sum l (fun b => f (h b)).
  Proof. induction l; simpl; lia. Qed.

  Lemma sum_flat_map {B} (h : B -> list A) (l : list B) f : sum (flat_map h l) f = sum l (fun b => sum (h b) f).
  Proof. induction l; simpl; rewrite ?sum_app; lia. Qed.

  Lemma sum_single l f a : NoDup l -> In a l -> (forall b, In b l -> b <> a -> f b = 0) -> sum l f = f a.
  Proof.
    induction 1 as [|b l Hb _ IH]; simpl; [easy|]. intros [->|Ha] H.
    - rewrite sum_zero; [lia|]. intros b Hin. apply H; [auto|congruence].
    - rewrite IH, (H b); auto. congruence.
  Qed.
End Laws.

Lemma sum_swap {A B} (l : list A) (m : list B) f : sum l (fun a => sum m (f a)) = sum m (fun b => sum l (fun a => f a b)).
Proof. induction l; simpl; [now rewrite sum_zero|]. now rewrite sum_add, IHl. Qed.

(* A row of a one-hot matrix picks one number. *)
Lemma sum_one_hot n i f : sum (range n) (fun j => Z.b2z (i =? j) * f j) = if ((0 <=? i) && (i <? n))%bool then f i else 0.
Proof.
  destruct ((0 <=? i) && (i <? n))%bool eqn:E.
  - rewrite (sum_single _ _ i); [rewrite Z.eqb_refl; apply Z.mul_1_l|apply range_distinct|apply in_range; lia|].
    intros j _ H. now destruct (Z.eqb_spec i j); [congruence|].
  - apply sum_zero. intros j H%in_range. now destruct (Z.eqb_spec i j); [lia|].
Qed.
