(* Fermat's little theorem and Euler's criterion, which the standard library lacks. *)
From Sotto Require Export Sums.
From Coq Require Export Znumtheory.
From Coq Require Import Permutation Zpow_facts.

Definition power_mod := Zpow_mod.

Lemma power_mod_eq a e n : n <> 0 -> power_mod a e n = a ^ e mod n.
Proof. apply Zpow_mod_correct. Qed.

Lemma power_mod_congruent a e n : n <> 0 -> power_mod a e n == a ^ e [mod n].
Proof. intros. rewrite power_mod_eq by easy. apply mod_congruent. Qed.

Definition product := fold_right Z.mul 1.

Lemma product_permutation l m : Permutation l m -> product l = product m.
Proof. induction 1; simpl; try congruence. ring. Qed.

Definition is_square p a := exists r, r * r == a [mod p].

Section Prime.
  Variable p : Z.
  Hypothesis p_prime : prime p.

  Let p_large : 2 <= p.
  Proof. now apply prime_ge_2. Qed.

  Lemma cancel a x y : ~ (p | a) -> a * x == a * y [mod p] -> x == y [mod p].
  Proof.
    intros Ha [k H]. destruct (prime_mult p p_prime a (x - y)) as [|[l Hl]]; [exists k; lia|easy|].
    exists l. lia.
  Qed.

  Lemma small_unit x : 0 < x < p -> ~ (p | x).
  Proof. intros H D%Z.divide_pos_le; lia. Qed.

  Lemma divide_exists a x : ~ (p | a) -> 0 < x < p -> exists y, 0 < y < p /\ x * y == a [mod p].
  Proof.
    intros Ha Hx. destruct (rel_prime_bezout p x) as [u v H]; [now apply prime_rel_prime, small_unit|].
    assert (E : x * ((v * a) mod p) == a [mod p]) by (rewrite mod_congruent; exists (- u * a); apply (f_equal (Z.mul a)) in H; lia).
    exists ((v * a) mod p). split; [|exact E]. pose proof (Z.mod_pos_bound (v * a) p).
    enough ((v * a) mod p <> 0) by lia. intros Z. apply Ha, congruent_zero. rewrite <- E, Z. by_ring.
  Qed.

  (* Numbers that pair off into products of a multiply to a power of a. *)
  Lemma pairing a : forall size l, (length l <= size)%nat -> NoDup l ->
    (forall x, In x l -> 0 < x < p /\ exists y, In y l /\ y <> x /\ x * y == a [mod p]) ->
    exists k, len l = 2 * k /\ product l == a ^ k [mod p].
  Proof.
    induction size as [|size IH]; intros [|x l] Hsize Hl H; [now exists 0|simpl in Hsize; lia|now exists 0|].
    destruct (H x) as (Hx & y & [->|Hy] & Hne & Hxy); [now left|easy|].
    destruct (in_split _ _ Hy) as (l1 & l2 & ->).
    assert (P : Permutation (x :: l1 ++ y :: l2) (x :: y :: l1 ++ l2)) by (constructor; symmetry; apply Permutation_middle).
    set (all := x :: l1 ++ y :: l2) in *. set (rest := l1 ++ l2) in *.
    apply (Permutation_NoDup P) in Hl. rewrite !NoDup_cons_iff in Hl. destruct Hl as (Nx & Ny & Hl).
    setoid_rewrite P in H. unfold len. rewrite (product_permutation _ _ P), (Permutation_length P) in *.
    destruct (IH rest) as (k & Hk & E); [simpl in Hsize; lia|easy| |].
    - intros u Hu. destruct (H u) as (Bu & v & Hv & Hvu & Huv); [simpl; auto|].
      destruct (H y) as (By & _); [simpl; auto|]. split; [easy|]. exists v.
      destruct Hv as [<-|[<-|Hv]]; [| |easy]; exfalso.
      + enough (u = y) by congruence. apply (congruent_small p); [|lia].
        apply (cancel x); [now apply small_unit|]. now rewrite Hxy, Z.mul_comm.
      + enough (u = x) by (subst u; simpl in Nx; tauto). apply (congruent_small p); [|lia].
        apply (cancel y); [now apply small_unit|]. now rewrite !(Z.mul_comm y), Hxy.
    - unfold len in Hk. exists (Z.succ k). split; [cbn [length]; lia|].
      simpl. rewrite Z.pow_succ_r, Z.mul_assoc, Hxy, E by lia. reflexivity.
  Qed.

  (* from, …, to - 1. *)
  Let between from to := map (Z.add from) (range (to - from)).

  Let in_between from to x : In x (between from to) <-> from <= x < to.
  Proof.
    unfold between. rewrite in_map_iff. split; [intros (i & <- & H%in_range); lia|].
    exists (x - from). rewrite in_range. lia.
  Qed.

  Let between_distinct from to : NoDup (between from to).
  Proof. apply FinFun.Injective_map_NoDup; [intros x y; lia|apply range_distinct]. Qed.

  Let units := between 1 p.

  Let len_units : len units = p - 1.
  Proof. unfold len, units, between. rewrite map_length. apply len_range. lia. Qed.

  Lemma wilson : 2 < p -> product units == -1 [mod p].
  Proof.
    intros Hp. rewrite (product_permutation units (1 :: p - 1 :: between 2 (p - 1))).
    2: { apply NoDup_Permutation; [apply between_distinct| |intros x; simpl; unfold units; rewrite !in_between; lia].
         repeat constructor; [simpl| |apply between_distinct]; rewrite in_between; lia. }
    destruct (pairing 1 _ (between 2 (p - 1)) (le_n _)) as (k & Hk & E); [apply between_distinct| |].
    - intros x Hx%in_between. split; [lia|].
      destruct (divide_exists 1 x) as (y & Hy & [k E]); [apply small_unit; lia|lia|].
      exists y. rewrite in_between. repeat split; [| | |now exists k].
      + enough (y <> 1) by lia. intros ->. apply (small_unit (x - 1)); [lia|exists k; lia].
      + enough (y <> p - 1) by lia. intros ->. apply (small_unit (x + 1)); [lia|exists (x - k); lia].
      + intros ->. destruct (prime_mult p p_prime (x - 1) (x + 1)) as [D|D]; [exists k; lia| |]; apply small_unit in D; lia.
    - cbn [product fold_right]. fold product. rewrite E, Z.pow_1_l by (unfold len in Hk; lia). exists 1. ring.
  Qed.

  Theorem fermat a : ~ (p | a) -> a ^ (p - 1) == 1 [mod p].
  Proof.
    intros Ha. set (times x := (a * x) mod p).
    assert (P : Permutation units (map times units)).
    { apply NoDup_Permutation_bis; [apply between_distinct|now rewrite map_length|].
      intros x Hx%in_between. assert (Hr : 0 < a mod p < p).
      { pose proof (Z.mod_pos_bound a p). rewrite <- Z.mod_divide in Ha; lia. }
      destruct (divide_exists x (a mod p)) as (y & Hy & E); [apply small_unit; lia|easy|].
      apply in_map_iff. exists y. split; [|apply in_between; lia].
      rewrite mod_congruent in E. apply congruent_mod in E. unfold times. rewrite E. apply Z.mod_small. lia. }
    assert (Scaled : forall l, product (map times l) == product l * a ^ len l [mod p]).
    { induction l as [|x l IH]; [reflexivity|]. unfold len in *. cbn [length map product fold_right]. fold product.
      rewrite Nat2Z.inj_succ, Z.pow_succ_r, IH by lia. unfold times. rewrite mod_congruent. by_ring. }
    assert (Unit : forall l, (forall x, In x l -> 1 <= x < p) -> ~ (p | product l)).
    { induction l as [|x l IH]; simpl; intros H; [apply small_unit; lia|].
      intros [D|D]%prime_mult; [|now apply IH; auto|easy]. apply small_unit in D; [easy|]. specialize (H x). intuition lia. }
    apply (cancel (product units)); [apply Unit; intros x; apply in_between|].
    rewrite <- len_units, <- Scaled, <- (product_permutation _ _ P). by_ring.
  Qed.

  Theorem euler_criterion a : 2 < p -> ~ (p | a) ->
    (is_square p a -> a ^ ((p - 1) / 2) == 1 [mod p]) /\ (~ is_square p a -> a ^ ((p - 1) / 2) == -1 [mod p]).
  Proof.
    intros Hp Ha. split.
    - intros [r E]. assert (Odd : ~ (2 | p)) by (intros D%prime_divisors; [lia|easy]).
      rewrite <- Z.mod_divide in Odd by easy.
      rewrite <- E, <- Z.pow_2_r, <- Z.pow_mul_r by (Z.div_mod_to_equations; lia).
      replace (2 * ((p - 1) / 2)) with (p - 1) by (Z.div_mod_to_equations; lia).
      apply fermat. intros D%congruent_zero. apply Ha, congruent_zero. now rewrite <- E, D.
    - intros Hs. destruct (pairing a _ units (le_n _)) as (k & Hk & E); [apply between_distinct| |].
      + intros x Hx%in_between. split; [lia|]. destruct (divide_exists a x) as (y & Hy & E); [easy|lia|].
        exists y. split; [apply in_between; lia|]. split; [|easy]. intros ->. apply Hs. now exists x.
      + rewrite <- len_units, Hk, Z.mul_comm, Z.div_mul, <- E by easy. now apply wilson.
  Qed.
End Prime.

(* Trial division by d, d + 1, …, to show by computation that a constant is prime. *)
Fixpoint no_factor (count : nat) (d n : Z) :=
  match count with O => true | S count => if n mod d =? 0 then false else no_factor count (d + 1) n end.

Lemma trial_division n : 1 < n -> no_factor (Z.to_nat (Z.sqrt n - 1)) 2 n = true -> prime n.
Proof.
  assert (Tried : forall count d x, no_factor count d n = true -> d <= x < d + Z.of_nat count -> n mod x <> 0).
  { induction count as [|count IH]; cbn [no_factor]; intros d x H Hx; [lia|].
    destruct (Z.eqb_spec (n mod d) 0); [easy|]. destruct (Z.eq_dec d x) as [<-|]; [easy|]. apply (IH _ _ H). lia. }
  intros Hn H. apply prime_alt. split; [easy|]. intros x Hx [y E]. destruct (Z.sqrt_spec n) as [_ Root]; [lia|].
  pose proof (Z.sqrt_nonneg n). assert (1 < y) by nia. assert (x <= Z.sqrt n \/ y <= Z.sqrt n) as [|] by (clear Tried; nia).
  - apply (Tried _ _ x H); [lia|]. rewrite E. apply Z_mod_mult.
  - apply (Tried _ _ y H); [lia|]. rewrite E, Z.mul_comm. apply Z_mod_mult.
Qed.
