(* One block and one query, with the names of docs/scheme.md, and the identity that strips the masks. *)
From Sotto Require Export Polynomials Digits.
From Sotto Require Import Constants.
From Coq Require Import Ring.

Add Ring polynomials : polynomials_are_a_ring (setoid same_equivalence operations_respect_same).

(* The identity holds for any elements of the ring, once the digits add up to z. *)
Section Algebra.
  Variables (d rank digits : Z) (a : poly) (s mu plain z weight : Z -> poly) (s_helper e_helper g digit : Z -> Z -> poly).
  Open Scope poly_scope.
  Hypothesis z_from_digits : forall t, same (z t) (total digits (fun l => weight l * digit t l)).

  Notation helpers f := (total rank (fun t => total digits (fun l => f t l * digit t l))).
  Notation beta j := (total rank (fun t => g j t * z t) + plain j).
  Notation h := (fun t l => a * s_helper t l + e_helper t l - weight l * total d (fun j => mu j * g j t)).

  Lemma masks_cancel : same
    (total d (fun j => (a * s j + mu j) * beta j) + helpers h - a * (total d (fun j => s j * beta j) + helpers s_helper))
    (total d (fun j => mu j * plain j) + helpers e_helper).
  Proof.
    set (mask j t := mu j * (g j t * z t)). set (masks := total d (fun j => total rank (mask j))).
    assert (Data : same (total d (fun j => (a * s j + mu j) * beta j))
      (a * total d (fun j => s j * beta j) + total d (fun j => mu j * plain j) + masks)).
    { unfold masks. rewrite total_scale, !total_add. apply total_same. intros j. unfold mask. rewrite <- total_scale. ring. }
    assert (Helpers : same (helpers h + masks) (a * helpers s_helper + helpers e_helper)).
    { unfold masks. rewrite (total_swap d), total_scale, !total_add. apply total_same. intros t.
      rewrite (total_same d (fun j => mask j t) (fun j => z t * (mu j * g j t))) by (intros; unfold mask; ring).
      rewrite <- total_scale, z_from_digits, (Rmul_comm polynomials_are_a_ring (total _ _)), 2 total_scale, !total_add.
      apply total_same. intros l. ring. }
    transitivity (total d (fun j => mu j * plain j) + (a * helpers s_helper + helpers e_helper) - a * helpers s_helper); [|ring].
    rewrite <- Helpers, Data. ring.
  Qed.
End Algebra.

(* Everything that is drawn or chosen. j is a coordinate, i a row, t a part of z, and l a digit. *)
Record scene := {
  dimension : Z;
  s : Z -> poly;             (* j *)
  s_helper : Z -> Z -> poly; (* t, l *)
  g : Z -> Z -> poly;        (* j, t *)
  a : poly;
  m : Z -> Z -> Z;           (* j, i *)
  e : Z -> Z -> Z;           (* j, i *)
  e_helper : Z -> Z -> poly; (* t, l *)
  q : Z -> Z;                (* j *)
  z : Z -> Z -> Z;           (* t, coefficient *)
  e_query : Z -> poly;       (* j *)
}.

Section Scheme.
  Variable x : scene.
  Open Scope poly_scope.

  Definition over_data := total (dimension x).
  Definition over_helpers (f : Z -> Z -> poly) := total lattice.rank (fun t => total lattice.digits (f t)).
  Definition digit_weight l := constant (2 ^ (lattice.digitBits * l)).

  (* Index. *)
  Definition mu j := in_ring (fun i => m x j i + e x j i)%Z.
  Definition b j := a x * s x j + mu j.
  Definition h t l := a x * s_helper x t l + e_helper x t l - digit_weight l * over_data (fun j => mu j * g x j t).

  (* Ask. *)
  Definition plain j := constant (lattice.plainScale * q x j) + e_query x j.
  Definition beta j := total lattice.rank (fun t => g x j t * in_subring (z x t)) + plain j.
  Definition beta_helper t l := in_subring (fun n => digit l (z x t n)).

  (* Answer and unmask. *)
  Definition y := over_data (fun j => b j * beta j) + over_helpers (fun t l => h t l * beta_helper t l).
  Definition w := over_data (fun j => s x j * beta j) + over_helpers (fun t l => s_helper x t l * beta_helper t l).

  Definition helper_noise := over_helpers (fun t l => e_helper x t l * beta_helper t l).

  Lemma z_from_digits t : same (in_subring (z x t)) (total lattice.digits (fun l => digit_weight l * beta_helper t l)).
  Proof.
    apply same_coefficients. intros i. rewrite coefficient_total.
    transitivity (sum (range scan.Groups) (fun n => sum (range lattice.digits) (fun l =>
      2 ^ (lattice.digitBits * l) * (digit l (z x t n) * unit_at (i - kernel.Lanes * n)))))%Z.
    - unfold coefficient, in_subring. rewrite sum_map. apply sum_ext. intros n _. cbn [fst snd].
      rewrite <- (digits_rebuild (z x t n)) at 1. rewrite Z.mul_comm, <- sum_scale. apply sum_ext. intros. ring.
    - rewrite sum_swap. apply sum_ext. intros l _. unfold digit_weight. rewrite coefficient_scale, sum_scale.
      unfold coefficient, beta_helper, in_subring. now rewrite sum_map.
  Qed.

  Theorem unmasking : same (y - a x * w) (over_data (fun j => mu j * plain j) + helper_noise).
  Proof.
    unfold y, w, helper_noise, b, h, beta, over_helpers, over_data.
    exact (masks_cancel (dimension x) lattice.rank lattice.digits (a x) (s x) mu plain (fun t => in_subring (z x t)) digit_weight
      (s_helper x) (e_helper x) (g x) beta_helper z_from_digits).
  Qed.
End Scheme.
