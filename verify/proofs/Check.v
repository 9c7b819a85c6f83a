(* The check of an answer, in one limb: an honest one passes, and any other all but never. *)
From Sotto Require Export Primes.
From Sotto Require Import Constants.

Definition count {A} (l : list A) (test : A -> bool) := sum l (fun a => Z.b2z (test a)).

(* Every way to give each index a residue, and every way to repeat a draw, once each. *)
Fixpoint draws q (indices : list Z) : list (Z -> Z) :=
  match indices with
  | [] => [fun _ => 0]
  | i :: rest => flat_map (fun v => map (fun x j => if j =? i then v else x j) (draws q rest)) (range q)
  end.

Fixpoint repeated {A} (times : nat) (l : list A) : list (list A) :=
  match times with O => [[]] | S times => flat_map (fun a => map (cons a) (repeated times l)) l end.

Definition weigh (indices : list Z) (x f : Z -> Z) := sum indices (fun i => x i * f i).

Lemma len_count {A} (l : list A) : len l = count l (fun _ => true).
Proof. unfold count. rewrite sum_const. simpl. ring. Qed.

Lemma count_bounds {A} (l : list A) test : 0 <= count l test <= len l.
Proof. unfold count, len. induction l as [|a l]; cbn [sum length]; [easy|]. destruct (test a); simpl Z.b2z; lia. Qed.

Lemma count_pairs {A B C} (f : A -> B -> C) l m test :
  count (flat_map (fun a => map (f a) m) l) test = sum l (fun a => count m (fun b => test (f a b))).
Proof. unfold count. rewrite sum_flat_map. apply sum_ext. intros. now rewrite sum_map. Qed.

Lemma len_pairs {A B C} (f : A -> B -> C) l m : len (flat_map (fun a => map (f a) m) l) = len l * len m.
Proof. now rewrite len_count, count_pairs, sum_const, <- len_count. Qed.

Lemma count_repeated {A} times (l : list A) test :
  count (repeated times l) (forallb test) = count l test ^ Z.of_nat times /\ len (repeated times l) = len l ^ Z.of_nat times.
Proof.
  induction times as [|times [IH Len]]; [easy|]. cbn [repeated].
  rewrite Nat2Z.inj_succ, !Z.pow_succ_r, count_pairs, len_pairs, <- IH, Len by lia. split; [|easy].
  rewrite Z.mul_comm. unfold count at 3. rewrite <- sum_scale. apply sum_ext. intros a _. cbn [forallb].
  destruct (test a); cbn [andb Z.b2z]; [now rewrite Z.mul_1_r|]. unfold count. rewrite sum_const. simpl. ring.
Qed.

Section Field.
  Variable q : Z.
  Hypothesis q_prime : prime q.

  Let q_large : 2 <= q.
  Proof. now apply prime_ge_2. Qed.

  Lemma one_root c k : c mod q <> 0 -> count (range q) (fun v => (k + v * c) mod q =? 0) <= 1.
  Proof.
    intros Hc. set (root v := (k + v * c) mod q =? 0). destruct (find root (range q)) as [v|] eqn:Found.
    - apply find_some in Found as [Hv Root]. unfold count. rewrite (sum_single _ _ v), Root; [easy|apply range_distinct|easy|].
      intros u Hu Hne. destruct (root u) eqn:Other; [exfalso|easy]. apply in_range in Hu, Hv.
      apply Hne, (congruent_small q); [|lia]. apply (cancel q q_prime c); [rewrite <- Z.mod_divide; lia|].
      assert (k + u * c == k + v * c [mod q]) as [n E] by (apply congruent_mod; unfold root in *; lia). exists n. lia.
    - unfold count. rewrite sum_zero; [easy|]. intros v Hv. now rewrite (find_none _ _ Found).
  Qed.

  (* A linear form that is not zero hits any one value for at most one draw in q. *)
  Lemma form_rarely_vanishes f j : f j mod q <> 0 -> forall indices k, NoDup indices -> In j indices ->
    q * count (draws q indices) (fun x => (k + weigh indices x f) mod q =? 0) <= len (draws q indices).
  Proof.
    intros Hj. induction indices as [|i rest IH]; [easy|]. intros k [Hi Hrest]%NoDup_cons_iff Hin.
    cbn [draws]. rewrite count_pairs, len_pairs, len_range by lia. apply Z.mul_le_mono_nonneg_l; [lia|].
    rewrite (sum_ext _ _ (fun v => count (draws q rest) (fun x => (k + v * f i + weigh rest x f) mod q =? 0))).
    2: { intros v _. apply sum_ext. intros x _. unfold weigh. cbn [sum]. rewrite Z.eqb_refl, Z.add_assoc. do 4 f_equal.
         apply sum_ext. intros n Hn. now destruct (Z.eqb_spec n i); [congruence|]. }
    destruct Hin as [->|Hin].
    - unfold count. rewrite sum_swap, len_count. apply sum_le. intros x _.
      erewrite sum_ext by (intros; now rewrite Z.add_shuffle0). now apply one_root.
    - apply (Z.mul_le_mono_pos_l _ _ q); [lia|]. rewrite <- sum_scale.
      etransitivity; [apply sum_le; intros; now apply IH|]. rewrite sum_const, len_range; lia.
  Qed.

  Variables (blocks rows groups columns : Z) (group_of : Z -> Z).
  Variables (column : Z -> Z -> Z -> Z) (* block, row, c *) (beta : Z -> Z -> Z) (* group, c *).
  Hypothesis rows_have_groups : forall row, 0 <= row < rows -> 0 <= group_of row < groups.

  Definition honest block row := weigh (range columns) (beta (group_of row)) (column block row).

  (* Σ r·y, where r is ρ[block]·λ[row]. *)
  Definition summary rho lambda (y : Z -> Z -> Z) := weigh (range blocks) rho (fun block => weigh (range rows) lambda (y block)).
  Definition tag rho lambda group c := summary rho lambda (fun block row => Z.b2z (group_of row =? group) * column block row c).
  Definition expected rho lambda := sum (range groups) (fun group => weigh (range columns) (beta group) (tag rho lambda group)).

  Definition passes y (weights : (Z -> Z) * (Z -> Z)) :=
    let (lambda, rho) := weights in (summary rho lambda y - expected rho lambda) mod q =? 0.

  Definition all_weights := flat_map (fun lambda => map (pair lambda) (draws q (range blocks))) (draws q (range rows)).

  Lemma summary_sum {A} rho lambda (l : list A) c y :
    sum l (fun a => c a * summary rho lambda (y a)) = summary rho lambda (fun block row => sum l (fun a => c a * y a block row)).
  Proof.
    assert (Linear : forall indices x f, sum l (fun a => c a * weigh indices x (f a)) = weigh indices x (fun i => sum l (fun a => c a * f a i))).
    { intros. unfold weigh. erewrite sum_ext by (intros; now rewrite <- sum_scale). rewrite sum_swap.
      apply sum_ext. intros. rewrite <- sum_scale. apply sum_ext. lia. }
    unfold summary. rewrite Linear. apply sum_ext. intros. now rewrite Linear.
  Qed.

  Lemma tag_predicts rho lambda : expected rho lambda = summary rho lambda honest.
  Proof.
    unfold expected, weigh, tag. erewrite sum_ext by (intros; rewrite summary_sum; symmetry; apply Z.mul_1_l). rewrite summary_sum.
    apply sum_ext. intros block _. f_equal. apply sum_ext. intros row Hrow%in_range%rows_have_groups. f_equal.
    rewrite (sum_ext _ _ (fun group => Z.b2z (group_of row =? group) * weigh (range columns) (beta group) (column block row))).
    - rewrite sum_one_hot. now replace (_ && _)%bool with true by lia.
    - intros. unfold weigh. rewrite <- !sum_scale. apply sum_ext. lia.
  Qed.

  Lemma passes_by_error y lambda rho : passes y (lambda, rho) = (summary rho lambda (fun block row => y block row - honest block row) mod q =? 0).
  Proof.
    unfold passes. rewrite tag_predicts. do 2 f_equal. apply Z.sub_move_r. unfold summary, weigh. rewrite <- sum_add.
    apply sum_ext. intros. rewrite <- Z.mul_add_distr_l, <- sum_add. f_equal. apply sum_ext. lia.
  Qed.

  Theorem honest_answers_pass y weights : (forall block row, y block row == honest block row [mod q]) -> passes y weights = true.
  Proof.
    intros H. destruct weights as [lambda rho]. unfold passes. rewrite tag_predicts. apply Z.eqb_eq, (congruent_mod q _ 0).
    enough (summary rho lambda y == summary rho lambda honest [mod q]) as -> by by_ring.
    apply sum_congruent. intros block _. apply mul_congruent; [easy|]. apply sum_congruent. intros. now rewrite H.
  Qed.

  Definition forged y := exists block row, 0 <= block < blocks /\ 0 <= row < rows /\ (y block row - honest block row) mod q <> 0.

  Theorem forgeries_rarely_pass y : forged y -> q * count all_weights (passes y) <= 2 * len all_weights.
  Proof.
    intros (block & row & Hb%in_range & Hr%in_range & Wrong). set (error block row := y block row - honest block row).
    unfold all_weights. rewrite count_pairs, len_pairs, <- sum_scale. set (rhos := draws q (range blocks)).
    pose proof (form_rarely_vanishes (error block) row Wrong _ 0 (range_distinct rows) Hr) as Lambda.
    set (blind lambda := (0 + weigh (range rows) lambda (error block)) mod q =? 0) in Lambda.
    transitivity (sum (draws q (range rows)) (fun lambda => len rhos + len rhos * q * Z.b2z (blind lambda))).
    - apply sum_le. intros lambda _. destruct (blind lambda) eqn:Blind; cbn [Z.b2z].
      + pose proof (count_bounds rhos (fun rho => passes y (lambda, rho))). nia.
      + rewrite Z.mul_0_r, Z.add_0_r. unfold count. erewrite sum_ext by (intros; now rewrite passes_by_error).
        apply Z.eqb_neq in Blind.
        exact (form_rarely_vanishes (fun block => weigh (range rows) lambda (error block)) block Blind _ 0 (range_distinct blocks) Hb).
    - rewrite sum_add, sum_const, sum_scale. unfold count in Lambda. assert (0 <= len rhos) by (unfold len; lia). nia.
  Qed.

  Theorem forgeries_fail_some_check y : q = scan.Q0 \/ q = scan.Q1 -> forged y ->
    let outcomes := repeated (Z.to_nat lattice.checks) all_weights in
    2 ^ 77 * count outcomes (forallb (passes y)) <= len outcomes.
  Proof.
    intros Limb Once%forgeries_rarely_pass. cbv zeta.
    destruct (count_repeated (Z.to_nat lattice.checks) all_weights (passes y)) as [-> ->]. rewrite Z2Nat.id by easy.
    destruct (count_bounds all_weights (passes y)) as [Some _]. revert Once Some.
    generalize (count all_weights (passes y)) (len all_weights). intros passing all Once Some.
    assert (Cubes : (q * passing) ^ lattice.checks <= (2 * all) ^ lattice.checks) by (apply Z.pow_le_mono_l; lia).
    rewrite !Z.pow_mul_l in Cubes. pose proof (Z.pow_nonneg passing lattice.checks Some).
    destruct Limb as [E|E]; rewrite E in Cubes; lia.
  Qed.
End Field.

Theorem limbs_are_prime : prime scan.Q0 /\ prime scan.Q1.
Proof. split; apply trial_division; now vm_compute. Qed.
