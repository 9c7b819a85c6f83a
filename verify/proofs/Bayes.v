(* Package classify's Bayes and linear models, once their parameters are rounded to integers. *)
From Sotto Require Export Argmax.
From Sotto Require Import Constants.

Inductive column := Categorical (categories : Z) | Numeric (mean : Z).

(* For each column a category's place or a fixed-point number, or None if that is missing. *)
Definition row := Z -> option Z.

(* weight · (x - middle)^degree. A normal density's logarithm is a term of degree 2. *)
Record term := { degree : nat; weight : Z; middle : Z }.

(* One class's parameters, by column. *)
Record parameters := { bias : Z; of_category : Z -> Z -> Z; terms : Z -> list term }.

Fixpoint inner (a b : list Z) := match a, b with x :: a, y :: b => x * y + inner a b | _, _ => 0 end.

(* A polynomial of degree 2, constant first. *)
Definition quadratic := (Z * Z * Z)%type.
Definition evaluate (p : quadratic) x := let '(p0, p1, p2) := p in p0 + p1 * x + p2 * x * x.
Definition times_difference c (p : quadratic) : quadratic := let '(p0, p1, p2) := p in (- (p0 * c), p0 - p1 * c, p1 - p2 * c).

Fixpoint expand (l : list term) : quadratic :=
  match l with
  | [] => (0, 0, 0)
  | t :: l =>
    let '(p0, p1, p2) := Nat.iter (degree t) (times_difference (middle t)) (weight t, 0, 0) in
    let '(s0, s1, s2) := expand l in (p0 + s0, p1 + s1, p2 + s2)
  end.

Definition headroom classes := 3 + bit_length classes.

(* What fixed returns for x / 2^fractionBits. *)
Definition offset x := x + classify.largest * 2 ^ classify.fractionBits.

Section Model.
  Variables (squares : bool) (width : Z) (columns : Z -> column).

  (* The specification. A missing number counts as its column's mean, and an unseen category adds nothing. *)
  Definition column_score (p : parameters) (r : row) i :=
    match columns i, r i with
    | Categorical n, Some c => if ((0 <=? c) && (c <? n))%bool then of_category p i c else 0
    | Categorical _, None => 0
    | Numeric mean, x => sum (terms p i) (fun t => weight t * (match x with Some x => x | None => mean end - middle t) ^ Z.of_nat (degree t))
    end.
  Definition score p r := bias p + sum (range width) (column_score p r).

  Definition if_squares (x : Z) := if squares then [x] else [].

  (* The client's vector. *)
  Definition column_inputs (r : row) i :=
    match columns i, r i with
    | Categorical n, x => map (fun c => Z.b2z (match x with Some x => x | None => -1 end =? c)) (range n)
    | Numeric _, Some x => 0 :: x :: if_squares (x * x)
    | Numeric _, None => 1 :: 0 :: if_squares 0
    end.
  Definition inputs r := 1 :: flat_map (column_inputs r) (range width).

  (* The owner's table, which has each later class's entries less those of class 0. *)
  Definition column_constant p i := match columns i with Numeric _ => fst (fst (expand (terms p i))) | _ => 0 end.
  Definition column_entries p i :=
    match columns i with
    | Categorical n => map (of_category p i) (range n)
    | Numeric mean => let '(_, p1, p2) := expand (terms p i) in (p2 * mean + p1) * mean :: p1 :: if_squares p2
    end.
  Definition entries p := bias p + sum (range width) (column_constant p) :: flat_map (column_entries p) (range width).
  Definition table bits first p := map (fun e => (fst e - snd e) mod 2 ^ bits) (combine (entries p) (entries first)).

  Definition classify bits classes t (model : Z -> parameters) r :=
    argmax bits classes (branch t 0) (fun c =>
      if c =? 0 then (0, 0) else deal bits (branch t c) (inner (inputs r) (table bits (model 0) (model c)))).

  Definition low_degree p := forall i t, In t (terms p i) -> (degree t <= if squares then 2 else 1)%nat.

  Lemma expand_spec l x : (forall t, In t l -> degree t <= if squares then 2 else 1)%nat ->
    evaluate (expand l) x = sum l (fun t => weight t * (x - middle t) ^ Z.of_nat (degree t)) /\ (squares = false -> snd (expand l) = 0).
  Proof.
    induction l as [|t l IH]; intros H; [easy|]. cbn [expand sum]. destruct IH as [<- Flat]; [intros; apply H; now right|].
    specialize (H t (or_introl eq_refl)). destruct (expand l) as [[s0 s1] s2].
    destruct squares, (degree t) as [|[|[|]]]; try lia; cbn [Nat.iter nat_rect times_difference evaluate snd] in *;
      (split; [cbn [Z.of_nat Pos.of_succ_nat Pos.succ]; ring|intros F; rewrite ?(Flat F); easy]).
  Qed.

  Lemma column_lengths p r i : length (column_inputs r i) = length (column_entries p i).
  Proof.
    unfold column_inputs, column_entries, if_squares. destruct (columns i); [now rewrite !map_length|].
    now destruct (expand _) as [[]], (r i), squares.
  Qed.

  Lemma column_product p r i : low_degree p ->
    column_constant p i + inner (column_inputs r i) (column_entries p i) = column_score p r i.
  Proof.
    intros Low. unfold column_constant, column_inputs, column_entries, column_score. destruct (columns i) as [n|mean].
    - assert (Maps : forall l f g, inner (map f l) (map g l) = sum l (fun c : Z => f c * g c)).
      { intros l f g. induction l; simpl; congruence. }
      rewrite Maps, sum_one_hot. now destruct (r i).
    - destruct (expand_spec (terms p i) (match r i with Some x => x | None => mean end) (Low i)) as [<- Flat].
      unfold if_squares. destruct (expand _) as [[p0 p1] p2]. cbn [snd] in Flat.
      destruct (r i), squares; cbn [inner evaluate fst]; try rewrite (Flat eq_refl); ring.
  Qed.

  Theorem entries_give_the_score p r : low_degree p -> inner (inputs r) (entries p) = score p r.
  Proof.
    intros Low. assert (App : forall a b c d, length a = length c -> inner (a ++ b) (c ++ d) = inner a c + inner b d).
    { induction a; intros b [|y c] d L; try easy. simpl. rewrite IHa by auto. ring. }
    unfold score, inputs, entries. cbn [inner]. induction (range width) as [|i l IH]; cbn [sum flat_map inner]; [ring|].
    rewrite App, <- column_product by (apply column_lengths || easy). lia.
  Qed.

  Theorem table_gives_the_lead bits first p r : low_degree first -> low_degree p ->
    inner (inputs r) (table bits first p) == score p r - score first r [mod 2 ^ bits].
  Proof.
    intros Lf Lp. rewrite <- !entries_give_the_score by easy. unfold table.
    assert (L : length (entries p) = length (entries first)).
    { simpl. f_equal. induction (range width); simpl; [easy|]. rewrite !app_length, <- !(column_lengths _ r). lia. }
    revert L. generalize (entries p) (entries first).
    induction (inputs r) as [|x l IH]; intros [|a u] [|b v] L; try easy.
    cbn [combine map inner fst snd]. rewrite IH, mod_congruent by auto. by_ring.
  Qed.

  (* compile keeps scores below 2^(bits - headroom), and rounding may take one more bit. *)
  Theorem classify_correct bits classes t model r : 0 < classes -> headroom classes <= bits ->
    (forall c, 0 <= c < classes -> low_degree (model c) /\ Z.abs (score (model c) r) < 2 ^ (bits - headroom classes + 1)) ->
    first_largest classes (fun c => score (model c) r) (classify bits classes t model r).
  Proof.
    unfold headroom. intros Hk Hb H. assert (0 <= bit_length classes) by apply Z.log2_up_nonneg.
    set (lead c := score (model c) r - score (model 0) r).
    assert (first_largest classes lead (classify bits classes t model r)) as [Range Best].
    2: { split; [easy|]. intros j Hj%Best. unfold lead in Hj. lia. }
    apply argmax_correct; [lia|easy| |].
    - intros c Hc. unfold lead. destruct (Z.eqb_spec c 0) as [->|]; [rewrite Z.sub_diag; apply holds_zero|].
      eapply holds_congruent; [apply holds_deal|]. apply table_gives_the_lead; apply H; lia.
    - intros i j [_ Hi]%H [_ Hj]%H. pose proof (bit_length_spec classes).
      replace (bits - 1) with (bit_length classes + (1 + (bits - (3 + bit_length classes) + 1))) by ring.
      rewrite Z.pow_add_r, (Z.pow_add_r 2 1) by lia. unfold lead. nia.
  Qed.
End Model.

(* Party.Dot reads only as many bits of an input as its width says. *)
Theorem numbers_fit_their_widths x : Z.abs x < classify.largest * 2 ^ classify.fractionBits ->
  0 <= offset x < 2 ^ classify.numberBits /\ offset x * offset x < 2 ^ (2 * classify.numberBits).
Proof. unfold offset. nia. Qed.
