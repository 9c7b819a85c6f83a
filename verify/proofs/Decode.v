(* Products.Exact gives the exact integer, and ShelfSecret.Open the exact byte, under the noise bounds. *)
From Sotto Require Export Unmask.
From Sotto Require Import Constants.

(* Go's division cuts towards zero. *)
Definition rounded_quotient phase :=
  Z.quot (phase + lattice.lift * lattice.plainScale + lattice.plainScale / 2) lattice.plainScale - lattice.lift.

Definition rounded_byte residue :=
  (Z.quot (residue + 256 * lattice.byteScale + lattice.byteScale / 2) lattice.byteScale - 256) mod 256.

(* Rounding each coordinate lengthens a vector by at most half the root of its dimension. *)
Definition stretch := Z.sqrt scan.MaxDimension / 2 + 1.
Definition within_length dimension scale (v : Z -> Z) := sum (range dimension) (fun j => v j * v j) <= (scale + stretch) ^ 2.

Lemma rounding_is_exact v noise : Z.abs v < lattice.lift -> 2 * Z.abs noise < lattice.plainScale ->
  rounded_quotient (lattice.plainScale * v + noise) = v.
Proof. intros. unfold rounded_quotient. rewrite Z.quot_div_nonneg; Z.div_mod_to_equations; lia. Qed.

Lemma product_bound l (u v : Z -> Z) x y : 0 < x -> 0 < y ->
  sum l (fun j => u j * u j) <= x ^ 2 -> sum l (fun j => v j * v j) <= y ^ 2 -> Z.abs (sum l (fun j => u j * v j)) <= x * y.
Proof.
  intros Hx Hy Hu Hv. set (uv := sum l (fun j => u j * v j)).
  assert (Squares : 2 * (x * y) * Z.abs uv <= y * y * sum l (fun j => u j * u j) + x * x * sum l (fun j => v j * v j)).
  { destruct (Z.abs_spec uv) as [[_ ->]|[_ ->]]; rewrite ?Z.mul_opp_r, <- ?Z.mul_opp_l; unfold uv;
      rewrite <- !sum_scale, <- sum_add; apply sum_le; intros j _;
      pose proof (Z.square_nonneg (y * u j - x * v j)); pose proof (Z.square_nonneg (y * u j + x * v j)); lia. }
  apply (Z.mul_le_mono_nonneg_l _ _ (y * y)) in Hu; [|lia]. apply (Z.mul_le_mono_nonneg_l _ _ (x * x)) in Hv; [|lia].
  apply (Z.mul_le_mono_pos_l _ _ (2 * (x * y))); lia.
Qed.

Definition worst_helper_noise := lattice.rank * (lattice.digits * (scan.Groups * (2 ^ (lattice.digitBits - 1) * (lattice.noiseBits / 2)))).
Definition row_noise_limit := lattice.Slack - worst_helper_noise / lattice.plainScale - 1.

Section Row.
  Variables (x : scene) (i : Z).

  Definition phase := centre lattice.modulus (coefficient (y x - a x * w x) i).

  Definition inner_product := sum (range (dimension x)) (fun j => m x j i * q x j).
  Definition row_noise := sum (range (dimension x)) (fun j => e x j i * q x j).
  Definition query_noise := coefficient (over_data x (fun j => mu x j * e_query x j)%poly) i.

  Definition exact := rounded_quotient (phase - coefficient (helper_noise x) i) - row_noise.

  Hypotheses
    (i_is_a_row : 0 <= i < scan.Rows)
    (* These hold for every draw. *)
    (row_is_unit : within_length (dimension x) lattice.RowScale (fun j => m x j i))
    (query_is_unit : within_length (dimension x) lattice.QueryScale (q x))
    (z_is_centred : forall t n, Z.abs (z x t n) <= lattice.modulus / 2)
    (noise_is_binomial : forall t l n, Z.abs (coefficient (e_helper x t l) n) <= lattice.noiseBits / 2).

  Lemma helper_noise_bound : Z.abs (coefficient (helper_noise x) i) <= worst_helper_noise.
  Proof.
    assert (Bound : forall n f bound, 0 <= n -> (forall j, Z.abs (f j) <= bound) -> Z.abs (sum (range n) f) <= n * bound).
    { intros n f bound Hn H. rewrite <- (len_range n) at 2 by easy. now apply sum_bounded. }
    unfold helper_noise, over_helpers. rewrite coefficient_total. apply Bound; [easy|]. intros t.
    rewrite coefficient_total. apply Bound; [easy|]. intros l.
    unfold beta_helper. rewrite coefficient_commutes, coefficient_in_subring. apply Bound; [easy|]. intros n.
    apply abs_product; [apply digits_are_small, z_is_centred|apply noise_is_binomial].
  Qed.

  Lemma unmasked_coefficient : coefficient (y x - a x * w x) i ==
    lattice.plainScale * (inner_product + row_noise) + query_noise + coefficient (helper_noise x) i [mod lattice.modulus].
  Proof.
    destruct (unmasking x) as [E]. rewrite E, coefficient_add. apply congruent_eq. f_equal.
    unfold inner_product, row_noise, query_noise, over_data. rewrite !coefficient_total, <- sum_add, <- sum_scale, <- sum_add.
    apply sum_ext. intros j _. rewrite !(coefficient_commutes (mu x j)), !coefficient_mul. unfold plain, add, constant.
    cbn [app sum fst snd]. rewrite Z.sub_0_r. unfold mu at 1. rewrite coefficient_in_ring by easy. ring.
  Qed.

  (* The two bounds here are the noise bound, which a draw can exceed. *)
  Theorem decoding_is_exact :
    Z.abs row_noise < row_noise_limit -> 2 * Z.abs query_noise < lattice.plainScale ->
    exact = inner_product /\ Z.abs (phase - lattice.plainScale * inner_product) <= lattice.plainScale * lattice.Slack.
  Proof.
    unfold row_noise_limit. intros Row Query. pose proof helper_noise_bound as Helper.
    assert (Product : Z.abs inner_product <= (lattice.RowScale + stretch) * (lattice.QueryScale + stretch)) by now apply product_bound.
    unfold exact, phase. pose proof unmasked_coefficient as E. revert E Row Query Helper Product.
    generalize (coefficient (y x - a x * w x) i) (coefficient (helper_noise x) i) inner_product row_noise query_noise. clear.
    intros c helper product row query E.
    let v := eval vm_compute in stretch in change stretch with v.
    let v := eval vm_compute in worst_helper_noise in change worst_helper_noise with v.
    intros. erewrite centre_unique; [| |exact E]; [|Z.div_mod_to_equations; lia].
    rewrite Z.add_simpl_r, rounding_is_exact; Z.div_mod_to_equations; lia.
  Qed.
End Row.

(* A sample of noise has the variance noiseBits / 4. Each side here is four times a square. *)
Theorem noise_limits_are_wide :
  12 ^ 2 * (lattice.noiseBits * (lattice.QueryScale + stretch) ^ 2) < 4 * row_noise_limit ^ 2 /\ 0 < row_noise_limit /\
  13 ^ 2 * (lattice.noiseBits * scan.Groups * ((lattice.RowScale + stretch) ^ 2 + scan.MaxDimension * lattice.noiseBits / 4))
    < lattice.plainScale ^ 2.
Proof. now vm_compute. Qed.

Theorem bytes_are_exact byte noise : fits 8 byte -> Z.abs noise < lattice.byteScale / 2 - 1 ->
  rounded_byte (centre scan.Q0 (lattice.byteScale * byte + noise)) = byte mod 256.
Proof.
  unfold fits, rounded_byte. intros Hb Hn. set (v := _ + noise).
  assert (exists wraps, 0 <= wraps <= 1 /\ Z.abs (v + wraps * scan.Q0) <= (scan.Q0 - 1) / 2) as (wraps & Hw & Hv).
  { exists (if v <? - (scan.Q0 / 2) then 1 else 0). destruct (Z.ltb_spec v (- (scan.Q0 / 2))); Z.div_mod_to_equations; lia. }
  rewrite (centre_unique _ _ _ Hv) by (exists (- wraps); ring). apply congruent_mod. exists wraps.
  rewrite Z.quot_div_nonneg; Z.div_mod_to_equations; lia.
Qed.
