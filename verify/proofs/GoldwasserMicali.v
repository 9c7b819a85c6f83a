(* Package mpc/gm. Go finds the Legendre symbol by a binary GCD, and this model by a power. *)
From Sotto Require Export Primes.
From Coq Require Import Bool.

Definition encrypt n y (m : bool) r := (r * r * (if m then y else 1)) mod n.
Definition add n a b := (a * b) mod n.
Definition dot {A} n (terms : list A) (cipher weight : A -> Z) :=
  fold_right (fun t => add n (if Z.odd (weight t) then cipher t else 1)) 1 terms.
Definition decrypt p c := power_mod c ((p - 1) / 2) p =? p - 1.

Section Key.
  Variables p q y : Z.
  Hypotheses (p_prime : prime p) (p_odd : 2 < p) (y_no_square : ~ is_square p y).
  Let n := p * q.

  (* c is a ciphertext of m. *)
  Definition encrypts c (m : bool) := exists r, ~ (p | r) /\ c == r * r * (if m then y else 1) [mod p].

  Let reduce x : x mod n == x [mod p].
  Proof. apply (congruent_factor p n); [apply Z.divide_factor_l|apply mod_congruent]. Qed.

  Let y_unit : ~ (p | y).
  Proof. intros D%congruent_zero. apply y_no_square. now exists 0. Qed.

  Let one_unit : ~ (p | 1).
  Proof. apply small_unit. lia. Qed.

  Let units a b : ~ (p | a) -> ~ (p | b) -> ~ (p | a * b).
  Proof. now intros Ha Hb [|]%prime_mult. Qed.

  Theorem gm_encrypt m r : ~ (p | r) -> encrypts (encrypt n y m r) m.
  Proof. exists r. split; [easy|apply reduce]. Qed.

  Theorem gm_add a b u v : encrypts a u -> encrypts b v -> encrypts (add n a b) (xorb u v).
  Proof.
    intros (r & Hr & Ea) (s & Hs & Eb). exists (r * s * (if u && v then y else 1)).
    split; [destruct (u && v); auto|]. unfold add. rewrite reduce, Ea, Eb. destruct u, v; cbn [andb xorb]; by_ring.
  Qed.

  Theorem gm_dot {A} (terms : list A) cipher weight plain :
    (forall t, In t terms -> encrypts (cipher t) (plain t)) ->
    encrypts (dot n terms cipher weight) (Z.odd (sum terms (fun t => weight t * Z.b2z (plain t)))).
  Proof.
    assert (Zero : encrypts 1 false) by now exists 1.
    induction terms as [|t terms IH]; simpl; intros H; [easy|]. rewrite Z.odd_add, Z.odd_mul.
    apply gm_add; [|auto]. destruct (Z.odd (weight t)); [|easy].
    specialize (H t (or_introl eq_refl)). now destruct (plain t).
  Qed.

  (* A ciphertext is a square modulo p just if its bit is 0, and decryption finds that bit. *)
  Theorem gm_decrypt c m : encrypts c m -> decrypt p c = m /\ (is_square p c <-> m = false).
  Proof.
    intros (r & Hr & E). assert (Power : c ^ ((p - 1) / 2) == (if m then p - 1 else 1) [mod p]).
    { rewrite E, Z.pow_mul_l. destruct (euler_criterion p p_prime (r * r)) as [-> _]; auto; [|now exists r]. destruct m.
      - destruct (euler_criterion p p_prime y) as [_ ->]; auto. exists (-1). ring.
      - now rewrite Z.pow_1_l by (apply Z.div_pos; lia). }
    split; [|split].
    - unfold decrypt. rewrite power_mod_eq, (proj1 (congruent_mod _ _ _) Power), Z.mod_small; destruct m; lia.
    - destruct m; [|easy]. intros Square. destruct (euler_criterion p p_prime c) as [One _]; [easy| |].
      + rewrite <- congruent_zero, E, congruent_zero. auto.
      + rewrite (One Square) in Power. apply congruent_small in Power; lia.
    - intros ->. exists r. rewrite E. by_ring.
  Qed.
End Key.
