(* The ring Z_Q[X]/(X^N + 1). An element is a sum of monomials, and its coefficients say which are equal. *)
From Sotto Require Export Sums.
From Sotto Require Import Constants.
From Coq Require Import Ring.

(* Each monomial c·X^e as (c, e). *)
Definition poly := list (Z * Z).

(* The constant coefficient of X^-e, given that X^N is -1. *)
Definition unit_at e := if e mod scan.Rows =? 0 then (if Z.even (e / scan.Rows) then 1 else -1) else 0.
Definition coefficient (p : poly) i := sum p (fun m => fst m * unit_at (i - snd m)).

Variant same (p r : poly) : Prop :=
  Same : (forall i, coefficient p i == coefficient r i [mod lattice.modulus]) -> same p r.

Definition constant c : poly := [(c, 0)].
Definition add (p r : poly) : poly := p ++ r.
Definition mul (p r : poly) : poly := flat_map (fun m => map (fun n => (fst m * fst n, snd m + snd n)) r) p.
Definition opp p := mul (constant (-1)) p.
Definition sub p r := add p (opp r).
Definition total (count : Z) (f : Z -> poly) : poly := flat_map f (range count).

(* Elements of R, and of the subring R', from their coefficients. *)
Definition in_ring (f : Z -> Z) : poly := map (fun i => (f i, i)) (range scan.Rows).
Definition in_subring (f : Z -> Z) : poly := map (fun i => (f i, kernel.Lanes * i)) (range scan.Groups).

Declare Scope poly_scope.
Delimit Scope poly_scope with poly.
Bind Scope poly_scope with poly.
Infix "+" := add : poly_scope.
Infix "-" := sub : poly_scope.
Infix "*" := mul : poly_scope.

Lemma coefficient_add p r i : coefficient (p + r) i = coefficient p i + coefficient r i.
Proof. apply sum_app. Qed.

Lemma coefficient_total n f i : coefficient (total n f) i = sum (range n) (fun j => coefficient (f j) i).
Proof. apply sum_flat_map. Qed.

Lemma coefficient_mul p r i : coefficient (p * r) i = sum p (fun m => fst m * coefficient r (i - snd m)).
Proof.
  unfold coefficient, mul. rewrite sum_flat_map. apply sum_ext. intros m _. rewrite sum_map, <- sum_scale.
  apply sum_ext. intros n _. cbn [fst snd]. rewrite Z.sub_add_distr. ring.
Qed.

Lemma coefficient_commutes p r i : coefficient (p * r) i = coefficient (r * p) i.
Proof.
  unfold coefficient, mul. rewrite !sum_flat_map. erewrite sum_ext by (intros; apply sum_map). rewrite sum_swap.
  apply sum_ext. intros m _. rewrite sum_map. apply sum_ext. intros n _. cbn [fst snd]. rewrite (Z.add_comm (snd m)). ring.
Qed.

Lemma coefficient_scale c p i : coefficient (constant c * p) i = c * coefficient p i.
Proof. rewrite coefficient_mul. cbn [constant sum fst snd]. rewrite Z.sub_0_r. ring. Qed.

Lemma coefficient_in_ring f i : 0 <= i < scan.Rows -> coefficient (in_ring f) i = f i.
Proof.
  intros Hi. unfold coefficient, in_ring. rewrite sum_map, (sum_single _ _ i); cbn [fst snd].
  - rewrite Z.sub_diag. apply Z.mul_1_r.
  - apply range_distinct.
  - now apply in_range.
  - intros j Hj%in_range Hne. unfold unit_at. destruct (Z.eqb_spec ((i - j) mod scan.Rows) 0); Z.div_mod_to_equations; lia.
Qed.

Lemma coefficient_in_subring f p i :
  coefficient (in_subring f * p) i = sum (range scan.Groups) (fun n => f n * coefficient p (i - kernel.Lanes * n)).
Proof. rewrite coefficient_mul. unfold in_subring. now rewrite sum_map. Qed.

Lemma same_coefficients p r : (forall i, coefficient p i = coefficient r i) -> same p r.
Proof. intros H. split. intros i. now rewrite H. Qed.

#[global] Instance same_equivalence : Equivalence same.
Proof.
  split; [now split|intros p r [H]; now split|]. intros p r s [H] [G]. split. intros i. now rewrite H.
Qed.

#[global] Instance add_same : Proper (same ==> same ==> same) add.
Proof. intros p p' [H] r r' [G]. split. intros i. now rewrite !coefficient_add, H, G. Qed.

#[global] Instance mul_same : Proper (same ==> same ==> same) mul.
Proof.
  assert (Right : forall p r r' i, same r r' -> coefficient (p * r) i == coefficient (p * r') i [mod lattice.modulus]).
  { intros p r r' i [H]. rewrite !coefficient_mul. apply sum_congruent. intros. now rewrite H. }
  intros p p' H r r' G. split. intros i. rewrite (Right _ _ _ _ G), !(coefficient_commutes _ r'). now apply Right.
Qed.

#[global] Instance opp_same : Proper (same ==> same) opp.
Proof. intros p r H. unfold opp. now rewrite H. Qed.

#[global] Instance sub_same : Proper (same ==> same ==> same) sub.
Proof. intros p p' H r r' G. unfold sub. now rewrite H, G. Qed.

Theorem polynomials_are_a_ring : ring_theory ([] : poly) (constant 1) add mul sub opp same.
Proof.
  split; intros; apply same_coefficients; intros i; unfold sub, opp; rewrite ?coefficient_add, ?coefficient_scale;
    change (coefficient [] i) with 0; try ring.
  - apply coefficient_commutes.
  - rewrite !(coefficient_mul _ _ i). unfold mul at 2. rewrite sum_flat_map. apply sum_ext. intros m _.
    rewrite coefficient_mul, sum_map, <- sum_scale. apply sum_ext. intros n _. cbn [fst snd]. rewrite Z.sub_add_distr. ring.
  - rewrite !coefficient_mul. apply sum_app.
Qed.

Lemma operations_respect_same : ring_eq_ext add mul opp same.
Proof. split; exact _. Qed.

Theorem the_ring_is_negacyclic : same [(1, scan.Rows)] (constant (-1)).
Proof.
  apply same_coefficients. intros i. cbn [coefficient constant sum fst snd]. unfold unit_at.
  replace (i - scan.Rows) with (i - 0 + (-1) * scan.Rows) by ring. rewrite Z_mod_plus_full, Z.div_add, Z.even_add by easy.
  now destruct ((i - 0) mod scan.Rows =? 0), (Z.even ((i - 0) / scan.Rows)).
Qed.

Lemma total_same n f g : (forall j, same (f j) (g j)) -> same (total n f) (total n g).
Proof. intros H. split. intros i. rewrite !coefficient_total. apply sum_congruent. intros j _. now destruct (H j). Qed.

Lemma total_add n f g : same (total n f + total n g) (total n (fun j => f j + g j)%poly).
Proof.
  apply same_coefficients. intros i. rewrite coefficient_add, !coefficient_total, <- sum_add.
  apply sum_ext. intros. now rewrite coefficient_add.
Qed.

Lemma total_scale n p f : same (p * total n f) (total n (fun j => p * f j)%poly).
Proof.
  apply same_coefficients. intros i. rewrite coefficient_commutes, coefficient_mul, coefficient_total.
  unfold total. rewrite sum_flat_map. apply sum_ext. intros. now rewrite coefficient_commutes, coefficient_mul.
Qed.

Lemma total_swap n m f : same (total n (fun j => total m (f j))) (total m (fun t => total n (fun j => f j t))).
Proof.
  apply same_coefficients. intros i. rewrite !coefficient_total. erewrite sum_ext by (intros; apply coefficient_total).
  rewrite sum_swap. apply sum_ext. intros. now rewrite coefficient_total.
Qed.
