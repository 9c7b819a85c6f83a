(* Party.Argmax, for one group of k numbers: break ties, shuffle, and hold a tournament. *)
From Sotto Require Export Compare Shuffle.

(* The specification: i is the first of the largest among v 0, …, v (k - 1). *)
Definition first_largest k (v : Z -> Z) i := 0 <= i < k /\ forall j, 0 <= j < k -> v j < v i \/ v j = v i /\ i <= j.

Definition untied k (v : Z -> Z) i := k * v i + (k - 1 - i).
Definition break_ties bits k (x : Z -> shared) i := plus bits (scale bits k (x i)) (shares bits 0 (k - 1 - i)).

(* The number stays shared. The owner knows the place. *)
Record player := { number : shared; seat : Z }.

Section Protocol.
  Variables bits k : Z.

  Definition meet t a b :=
    let gap := minus bits (number b) (number a) in
    let second_won := Z.b2z (reveal (negative bits (branch t 0) (minus bits (0, 0) gap))) in
    let moved := plus bits (deal bits (branch t 1) (second_won * fst gap)) (shares bits 0 (second_won * snd gap)) in
    {| number := plus bits (number a) moved; seat := (seat a + second_won * (seat b - seat a)) mod 2 ^ bit_length k |}.

  (* The first half meets the second, and an odd one out goes on. *)
  Fixpoint round t (first second : list player) :=
    match first, second with
    | a :: first, b :: second => meet (branch t 0) a b :: round (branch t 1) first second
    | _, _ => second
    end.

  Fixpoint tournament (rounds : nat) t l :=
    match rounds with
    | O => l
    | S rounds => let half := Nat.div2 (length l) in tournament rounds (branch t 0) (round (branch t 1) (firstn half l) (skipn half l))
    end.

  Definition argmax t (x : Z -> shared) :=
    if k =? 2 then Z.b2z (reveal (less bits t (x 0) (x 1))) else
    let order := random_order (branch t 0) k in
    let from place := nth (Z.to_nat place) order 0 in
    let enter place := {| number := pick bits (branch (branch t 1) place) k (break_ties bits k x) (from place); seat := place |} in
    from (hd 0 (map seat (tournament (Z.to_nat (Z.log2_up k)) (branch t 2) (map enter (range k))))).
End Protocol.

Theorem ties_are_broken k v i j : 0 <= i < k -> 0 <= j < k ->
  (untied k v i = untied k v j -> i = j) /\ (untied k v j <= untied k v i <-> v j < v i \/ v j = v i /\ i <= j).
Proof. unfold untied. intros. destruct (Z.lt_trichotomy (v i) (v j)) as [|[->|]]; nia. Qed.

Lemma first_largest_unique k v i j : first_largest k v i -> first_largest k v j -> i = j.
Proof. intros [Hi Gi] [Hj Gj]. specialize (Gi j Hj). specialize (Gj i Hi). lia. Qed.

Section Tournament.
  Variables (bits k : Z) (value : Z -> Z).
  Hypotheses (bits_positive : 0 < bits) (close : forall i j, 0 <= i < k -> 0 <= j < k -> fits bits (value i - value j)).

  Definition seated p := 0 <= seat p < k /\ holds bits (number p) (value (seat p)).
  Let reaches v p := v <= value (seat p).

  Lemma meet_spec t a b : seated a -> seated b ->
    seated (meet bits k t a b) /\ value (seat (meet bits k t a b)) = Z.max (value (seat a)) (value (seat b)).
  Proof.
    intros [Sa Ha] [Sb Hb]. unfold seated, meet. cbn [seat number].
    pose proof (holds_minus _ _ _ _ _ Hb Ha) as Gap. set (gap := minus bits (number b) (number a)) in *.
    rewrite (negative_spec _ _ _ (0 - (value (seat b) - value (seat a)))); [|easy|apply holds_minus; [apply holds_zero|easy]|].
    2: { specialize (close _ _ Sa Sb). unfold fits in *. lia. }
    set (won := Z.b2z _). set (winner := seat a + won * (seat b - seat a)).
    assert (W : 0 <= winner < k /\ value winner = Z.max (value (seat a)) (value (seat b)) /\
                value winner = value (seat a) + won * (value (seat b) - value (seat a))).
    { assert (winner = seat b /\ won = 1 /\ value (seat a) < value (seat b) \/ winner = seat a /\ won = 0 /\ value (seat b) <= value (seat a))
        as [(-> & -> & ?)|(-> & -> & ?)]; [|lia..].
      subst winner won. destruct (Z.ltb_spec (0 - (value (seat b) - value (seat a))) 0); cbn [Z.b2z]; lia. }
    pose proof (bit_length_spec k). rewrite Z.mod_small by lia. destruct W as (? & ? & E). split; [split|]; try easy.
    rewrite E. apply holds_plus; [easy|].
    eapply holds_congruent; [apply holds_plus; [apply holds_deal|now apply holds_shares]|].
    unfold holds in Gap. rewrite <- Gap. by_ring.
  Qed.

  Lemma round_spec v : forall first second t, (length first <= length second)%nat -> Forall seated first -> Forall seated second ->
    let next := round bits k t first second in
    length next = length second /\ Forall seated next /\ (Exists (reaches v) first \/ Exists (reaches v) second -> Exists (reaches v) next).
  Proof.
    induction first as [|a first IH]; intros second t Hl Hf Hs; [simpl; rewrite Exists_nil; tauto|].
    destruct second as [|b second]; simpl in Hl; [lia|]. apply Forall_cons_iff in Hf as [Ha Hf], Hs as [Hb Hs].
    destruct (IH second (branch t 1)) as (L & S & R); [lia|easy..|]. destruct (meet_spec (branch t 0) a b Ha Hb) as [Hm Max].
    cbn [round length]. rewrite !Exists_cons. repeat split; [now f_equal|now constructor|].
    assert (reaches v a \/ reaches v b -> reaches v (meet bits k (branch t 0) a b)) by (unfold reaches; lia). tauto.
  Qed.

  Lemma tournament_spec v rounds : forall t l, len l <= 2 ^ Z.of_nat rounds -> Forall seated l -> Exists (reaches v) l ->
    let winner := hd 0 (map seat (tournament bits k rounds t l)) in 0 <= winner < k /\ v <= value winner.
  Proof.
    unfold len. induction rounds as [|rounds IH]; intros t l Hl Hs Hr.
    - destruct l as [|p [|]]; [easy| |cbn [length] in Hl; lia].
      apply Forall_inv in Hs as [Hs _]. now apply Exists_cons in Hr as [|].
    - cbn [tournament]. pose proof (Nat.div2_odd (length l)) as Half. set (half := Nat.div2 (length l)) in *.
      assert (Nat.b2n (Nat.odd (length l)) <= 1)%nat by (destruct (Nat.odd _); simpl; lia).
      rewrite <- (firstn_skipn half l) in Hs, Hr. apply Forall_app in Hs as [Hf Hs]. apply Exists_app in Hr.
      destruct (round_spec v (firstn half l) (skipn half l) (branch t 1)) as (L & S & R); [rewrite firstn_length, skipn_length; lia|easy..|].
      apply IH; auto. rewrite L, skipn_length. rewrite Nat2Z.inj_succ, Z.pow_succ_r in Hl; lia.
  Qed.
End Tournament.

Theorem argmax_correct bits k t x v : 0 < bits -> 0 < k ->
  (forall i, 0 <= i < k -> holds bits (x i) (v i)) ->
  (forall i j, 0 <= i < k -> 0 <= j < k -> k * (v i - v j + 1) <= 2 ^ (bits - 1)) ->
  first_largest k v (argmax bits k t x).
Proof.
  intros Hb Hk Hx Close. unfold argmax. destruct (Z.eqb_spec k 2) as [->|_].
  - rewrite (less_correct _ _ _ _ (v 0) (v 1)); try apply Hx; try easy.
    + destruct (Z.ltb_spec (v 0) (v 1)); (split; [easy|]); intros j Hj; assert (j = 0 \/ j = 1) as [-> | ->]; simpl; lia.
    + pose proof (Close 0 1). pose proof (Close 1 0). unfold fits. lia.
  - pose proof (random_order_permutes (branch t 0) k) as P. set (order := random_order _ k) in *.
    assert (L : len order = k) by (unfold len; rewrite (Permutation_length P); apply len_range; lia). unfold len in L.
    set (from place := nth (Z.to_nat place) order 0).
    assert (From : forall place, 0 <= place < k -> 0 <= from place < k).
    { intros place H. apply in_range. rewrite <- P. apply nth_In. lia. }
    cbv zeta. set (players := map _ (range k)). set (winner := hd 0 _). fold (from winner).
    assert (Best : forall j, 0 <= j < k -> 0 <= winner < k /\ untied k v j <= untied k v (from winner)).
    { intros j Hj. apply (tournament_spec bits k (fun place => untied k v (from place))); [easy|..].
      - intros a b Ha%From Hb'%From. pose proof (Close _ _ Ha Hb'). pose proof (Close _ _ Hb' Ha). unfold fits, untied. lia.
      - unfold len, players. rewrite map_length. fold (len (range k)).
        rewrite len_range, Z2Nat.id by (apply Z.log2_up_nonneg || lia). now apply Z.log2_up_le_pow2.
      - apply Forall_map, Forall_forall. intros place H%in_range. split; [easy|]. apply holds_pick; [now apply From|].
        apply holds_plus; [now apply holds_scale, Hx, From|now apply holds_shares].
      - apply in_range in Hj. rewrite <- P in Hj. destruct (In_nth _ _ 0 Hj) as (place & ? & <-).
        apply Exists_map, Exists_exists. exists (Z.of_nat place). rewrite in_range. unfold from. cbn [seat]. rewrite Nat2Z.id. lia. }
    assert (0 <= from winner < k) by (apply From, (Best 0); lia).
    split; [easy|]. intros j Hj. apply (ties_are_broken k); [easy..|now apply Best].
Qed.
