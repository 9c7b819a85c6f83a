(* Homomorphic.Dot on Paillier, for one plaintext: masked sums stay in their slots, so the shares are right. *)
From Sotto Require Export Paillier Shares.

Definition mask_bits bits width terms hiding := bits + width + bit_length (terms - 1) + hiding.
Definition slot_bits mask_bits := 64 * ((mask_bits + 1 + 63) / 64).

Definition pack base (slots : list Z) (f : Z -> Z) := fold_right (fun i rest => f i + base * rest) 0 slots.

Fixpoint unpack base (count : nat) plain :=
  match count with O => [] | S count => plain mod base :: unpack base count (plain / base) end.

Lemma pack_linear base slots (terms : list Z) weight right mask :
  sum terms (fun j => weight j * pack base slots (right j)) + pack base slots mask =
  pack base slots (fun i => sum terms (fun j => weight j * right j i) + mask i).
Proof.
  unfold pack. induction slots as [|i slots IH]; simpl; [rewrite sum_zero; [easy|lia]|].
  rewrite <- IH, Z.mul_add_distr_l, <- sum_scale.
  erewrite sum_ext; [rewrite sum_add|intros; apply Z.mul_add_distr_l].
  rewrite (sum_ext _ (fun j => weight j * (base * _)) (fun j => base * (weight j * pack base slots (right j)))); unfold pack; lia.
Qed.

Lemma unpack_pack base slots f : (forall i, In i slots -> 0 <= f i < base) ->
  0 <= pack base slots f < base ^ len slots /\ unpack base (length slots) (pack base slots f) = map f slots.
Proof.
  unfold len. induction slots as [|i slots IH]; intros H; [easy|]. destruct IH as [Bound E]; [intros; apply H; now right|].
  specialize (H i (or_introl eq_refl)). cbn [pack fold_right length unpack map]. fold (pack base slots f).
  rewrite Nat2Z.inj_succ, Z.pow_succ_r by lia. split; [nia|].
  rewrite <- (Z.mod_unique _ base (pack base slots f) (f i)), <- (Z.div_unique _ base (pack base slots f) (f i)), E; auto; ring.
Qed.

(* The key's holder decrypts each sum plus its mask. The other party's share is minus the mask. *)
Theorem masked_sums_decrypt p q bits width terms hiding slots cipher weight right masks mask :
  prime p -> prime q -> p <> q -> 0 <= bits -> 0 <= width -> 0 < terms -> 0 <= hiding ->
  let n := p * q in
  let size := mask_bits bits width terms hiding in
  let base := 2 ^ slot_bits size in
  base ^ len slots <= n ->
  (forall j, 0 <= j < terms -> 0 <= weight j < 2 ^ width /\ encrypts n (cipher j) (pack base slots (right j))) ->
  (forall j i, 0 <= right j i < 2 ^ bits) ->
  (forall i, 0 <= mask i < 2 ^ size) -> encrypts n masks (pack base slots mask) ->
  unpack base (length slots) (decrypt p q (add n (dot n (range terms) cipher weight) masks)) =
  map (fun i => sum (range terms) (fun j => weight j * right j i) + mask i) slots.
Proof.
  intros Hp Hq Hpq Hb Hw Ht Hh n size base Room Left Right Mask Masks.
  assert (0 < n) by (apply prime_ge_2 in Hp, Hq; subst n; nia).
  erewrite paillier_decrypt; [|easy..|apply paillier_add; [apply (paillier_dot n) with (plain := fun j => pack base slots (right j)); [easy|]|exact Masks]].
  2: { intros j Hj%in_range. split; now apply Left. }
  rewrite pack_linear. set (f i := _ + mask i). destruct (unpack_pack base slots f) as [Bound E].
  2: { fold n. now rewrite Z.mod_small by lia. }
  intros i _. unfold f. specialize (Mask i). set (s := sum _ _).
  assert (len (range terms) * 0 <= s <= len (range terms) * (2 ^ width * 2 ^ bits)) as Sum.
  { rewrite <- !sum_const. split; apply sum_le; intros j [Hj _]%in_range%Left; specialize (Right j i); nia. }
  rewrite len_range in Sum by lia. assert (0 <= bit_length (terms - 1)) by apply Z.log2_up_nonneg.
  assert (terms * (2 ^ width * 2 ^ bits) <= 2 ^ size).
  { transitivity (2 ^ bit_length (terms - 1) * (2 ^ width * 2 ^ bits)).
    - pose proof (bit_length_spec (terms - 1)). apply Z.mul_le_mono_nonneg_r; lia.
    - rewrite <- !Z.pow_add_r by lia. apply Z.pow_le_mono_r; unfold size, mask_bits; lia. }
  assert (2 * 2 ^ size <= base); [|lia].
  rewrite <- Z.pow_succ_r by (unfold size, mask_bits; lia). apply Z.pow_le_mono_r; [easy|].
  unfold slot_bits. generalize size. clear. intros. Z.div_mod_to_equations. lia.
Qed.
