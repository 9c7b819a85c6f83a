(* Package mpc/paillier: hiding with a power of h, and a private key's work in two halves. *)
From Sotto Require Export Primes.
From Coq Require Import Zpow_facts.

(* The public key. *)
Definition hide n m noise := (noise * (1 + m * n)) mod (n * n).
Definition draw_h n r := power_mod r n (n * n).
Definition encrypt n h m alpha := hide n m (power_mod h alpha (n * n)).
Definition add n a b := (a * b) mod (n * n).
Definition dot {A} n (terms : list A) (cipher weight : A -> Z) :=
  fold_right (fun t => add n (power_mod (cipher t) (weight t) (n * n))) 1 terms.

(* The half that works modulo p. *)
Definition inverse p q := power_mod q (p - 2) p.
Definition selector p q := inverse p q * q.
Definition to_plain p q := (selector p q * inverse p q) mod (p * q).
Definition to_cipher p q := let e := selector p q in (e * e * (3 - 2 * e)) mod (p * q * (p * q)).
Definition half_decrypt p q c := ((1 - power_mod c (p - 1) (p * p)) mod (p * p) / p * to_plain p q) mod (p * q).
Definition half_power p q h alpha := (power_mod h (alpha mod (p - 1)) (p * p) * to_cipher p q) mod (p * q * (p * q)).

(* The private key. *)
Definition decrypt p q c := (half_decrypt p q c + half_decrypt q p c) mod (p * q).
Definition private_encrypt p q h m alpha :=
  hide (p * q) m ((half_power p q h alpha + half_power q p h alpha) mod (p * q * (p * q))).

(* c is a ciphertext of m. A key's h is one of 0. *)
Definition encrypts n c m := exists r, rel_prime n r /\ c == (1 + m * n) * r ^ n [mod n * n].

Lemma binomial n k e : 0 <= e -> (1 + k * n) ^ e == 1 + e * k * n [mod n * n].
Proof.
  revert e. apply natlike_ind; [reflexivity|]. intros e He IH.
  rewrite Z.pow_succ_r, IH by easy. exists (e * k * k). ring.
Qed.

Lemma pow_swap a e f : 0 <= e -> 0 <= f -> (a ^ e) ^ f = (a ^ f) ^ e.
Proof. intros. now rewrite <- !Z.pow_mul_r, Z.mul_comm. Qed.

Section Public.
  Variable n : Z.
  Hypothesis n_positive : 0 < n.

  Lemma encrypts_power c m w : 0 <= w -> encrypts n c m -> encrypts n (power_mod c w (n * n)) (w * m).
  Proof.
    intros Hw (r & Hr & E). exists (r ^ w). split; [now apply rel_prime_Zpower_r|].
    rewrite power_mod_congruent, E, Z.pow_mul_l, binomial, pow_swap by lia. reflexivity.
  Qed.

  Theorem paillier_h r : rel_prime n r -> encrypts n (draw_h n r) 0.
  Proof. exists r. split; [easy|]. unfold draw_h. rewrite power_mod_congruent by lia. by_ring. Qed.

  Theorem paillier_encrypt h m alpha : encrypts n h 0 -> 0 <= alpha -> encrypts n (encrypt n h m alpha) m.
  Proof.
    intros Hh Ha. destruct (encrypts_power h 0 alpha Ha Hh) as (r & Hr & E). exists r. split; [easy|].
    unfold encrypt, hide. rewrite mod_congruent, E. by_ring.
  Qed.

  Theorem paillier_add a b x y : encrypts n a x -> encrypts n b y -> encrypts n (add n a b) (x + y).
  Proof.
    intros (r & Hr & Ea) (s & Hs & Eb). exists (r * s). split; [now apply rel_prime_mult|].
    unfold add. rewrite mod_congruent, Ea, Eb, Z.pow_mul_l. exists (x * y * r ^ n * s ^ n). ring.
  Qed.

  Theorem paillier_dot {A} (terms : list A) cipher weight plain :
    (forall t, In t terms -> 0 <= weight t /\ encrypts n (cipher t) (plain t)) ->
    encrypts n (dot n terms cipher weight) (sum terms (fun t => weight t * plain t)).
  Proof.
    induction terms as [|t terms IH]; simpl; intros H.
    - exists 1. split; [apply rel_prime_sym, rel_prime_1|]. rewrite Z.pow_1_l by lia. by_ring.
    - apply paillier_add; [apply encrypts_power; apply H|]; auto.
  Qed.
End Public.

Section Half.
  Variables p q : Z.
  Hypotheses (p_prime : prime p) (q_prime : prime q) (differ : p <> q).

  Let p_large : 2 <= p.
  Proof. now apply prime_ge_2. Qed.

  Lemma primes_apart : ~ (p | q).
  Proof. intros D. now apply differ, prime_div_prime. Qed.

  Lemma selector_is_one : selector p q == 1 [mod p].
  Proof.
    unfold selector, inverse. rewrite power_mod_congruent, Z.mul_comm, <- Z.pow_succ_r by lia.
    replace (Z.succ (p - 2)) with (p - 1) by lia. now apply fermat, primes_apart.
  Qed.

  (* The power drops the noise. *)
  Lemma noise_vanishes c m : encrypts (p * q) c m -> c ^ (p - 1) == 1 - m * q * p [mod p * p].
  Proof.
    pose proof (prime_ge_2 q q_prime). intros (r & Hr & E). apply (congruent_factor (p * p)) in E; [|exists (q * q); ring].
    destruct (fermat p p_prime r) as [k F].
    { intros D. destruct Hr as [_ _ G]. specialize (G p (Z.divide_factor_l p q) D). apply Z.divide_1_r in G. lia. }
    replace (m * (p * q)) with (m * q * p) in E by ring.
    rewrite E, Z.pow_mul_l, pow_swap, F, !binomial by nia.
    exists (m * q + q * k + (p - 1) * m * q * p * q * k). ring.
  Qed.

  Lemma half_decrypt_spec c m : encrypts (p * q) c m -> half_decrypt p q c == m [mod p] /\ half_decrypt p q c == 0 [mod q].
  Proof.
    intros Hc. assert (L : (1 - power_mod c (p - 1) (p * p)) mod (p * p) = (m * q * p) mod (p * p)).
    { apply congruent_mod. rewrite power_mod_congruent, (noise_vanishes c m Hc) by nia. by_ring. }
    assert (E : half_decrypt p q c == (m * q) mod p * (selector p q * inverse p q) [mod p * q]).
    { unfold half_decrypt, to_plain. now rewrite L, Zmult_mod_distr_r, Z.div_mul, !(mod_congruent (p * q)) by lia. }
    split.
    - rewrite (congruent_factor p _ _ _ (Z.divide_factor_l p q) E), mod_congruent.
      transitivity (m * selector p q * selector p q); [unfold selector; by_ring|]. rewrite selector_is_one. by_ring.
    - rewrite (congruent_factor q _ _ _ (Z.divide_factor_r q p) E). unfold selector.
      exists ((m * q) mod p * inverse p q * inverse p q). ring.
  Qed.

  Lemma half_power_spec h alpha : encrypts (p * q) h 0 -> 0 <= alpha ->
    half_power p q h alpha == h ^ alpha [mod p * p] /\ half_power p q h alpha == 0 [mod q * q].
  Proof.
    intros Hh Ha. set (e := selector p q). set (x := power_mod h (alpha mod (p - 1)) (p * p)).
    assert (E : half_power p q h alpha == x * (e * e * (3 - 2 * e)) [mod p * q * (p * q)]).
    { unfold half_power, to_cipher. now rewrite !(mod_congruent (p * q * (p * q))). }
    split.
    - apply (congruent_factor (p * p)) in E; [|exists (q * q); ring]. rewrite E.
      transitivity x; [subst e; destruct selector_is_one as [k ->]; exists (x * k * k * (-3 - 2 * k * p)); ring|].
      subst x. rewrite power_mod_congruent by nia. rewrite (Z.div_mod alpha (p - 1)) at 2 by lia.
      assert (0 <= alpha / (p - 1)) by (apply Z.div_pos; lia). pose proof (Z.mod_pos_bound alpha (p - 1)).
      rewrite Z.pow_add_r, Z.pow_mul_r, (noise_vanishes h 0 Hh), Z.pow_1_l by nia. by_ring.
    - apply (congruent_factor (q * q)) in E; [|exists (p * p); ring]. rewrite E.
      exists (x * inverse p q * inverse p q * (3 - 2 * e)). unfold e, selector. ring.
  Qed.
End Half.

Section Private.
  Variables p q : Z.
  Hypotheses (p_prime : prime p) (q_prime : prime q) (differ : p <> q).
  Let coprime := prime_rel_prime p p_prime q (primes_apart p q p_prime q_prime differ).

  Theorem paillier_decrypt c m : encrypts (p * q) c m -> decrypt p q c = m mod (p * q).
  Proof.
    intros Hc. destruct (half_decrypt_spec p q p_prime q_prime differ c m Hc) as [Pp Pq].
    rewrite Z.mul_comm in Hc. destruct (half_decrypt_spec q p q_prime p_prime (not_eq_sym differ) c m Hc) as [Qq Qp].
    apply congruent_mod, congruent_product; [easy|rewrite Pp, Qp|rewrite Pq, Qq]; by_ring.
  Qed.

  Theorem paillier_private_encrypt h m alpha : encrypts (p * q) h 0 -> 0 <= alpha ->
    private_encrypt p q h m alpha = encrypt (p * q) h m alpha.
  Proof.
    intros Hh Ha. destruct (half_power_spec p q p_prime q_prime differ h alpha Hh Ha) as [Pp Pq].
    rewrite Z.mul_comm in Hh. destruct (half_power_spec q p q_prime p_prime (not_eq_sym differ) h alpha Hh Ha) as [Qq Qp].
    pose proof (prime_ge_2 p p_prime). pose proof (prime_ge_2 q q_prime).
    unfold private_encrypt, encrypt. f_equal. rewrite power_mod_eq by (rewrite !Z.mul_eq_0; lia).
    apply congruent_mod. replace (p * q * (p * q)) with (p * p * (q * q)) by ring.
    apply congruent_product; [|rewrite Pp, Qp; by_ring|rewrite Pq, Qq; by_ring].
    rewrite <- !Z.pow_2_r. now apply rel_prime_Zpower.
  Qed.
End Private.
