(* Package mpc's shared numbers, with Party.Dot as an ideal primitive. *)
From Sotto Require Export Sums.

(* All the randomness of a run, with a name for each draw. Theorems hold for every tape. *)
Definition tape := list Z -> Z.
Definition branch (t : tape) (name : Z) : tape := fun path => t (name :: path).

(* The client's share and the owner's. *)
Definition shared := (Z * Z)%type.
Definition holds bits (x : shared) v := fst x + snd x == v [mod 2 ^ bits].

Section Operations.
  Variable bits : Z.

  Definition shares client owner : shared := (client mod 2 ^ bits, owner mod 2 ^ bits).
  Definition plus (x y : shared) := shares (fst x + fst y) (snd x + snd y).
  Definition minus (x y : shared) := shares (fst x - fst y) (snd x - snd y).
  Definition scale k (x : shared) := shares (k * fst x) (k * snd x).

  (* Party.Dot gives any two shares of the product. *)
  Definition deal (t : tape) product := shares (t []) (product - t []).

  Lemma holds_shares c o v : c + o == v [mod 2 ^ bits] -> holds bits (shares c o) v.
  Proof. unfold holds. cbn [shares fst snd]. now rewrite !mod_congruent. Qed.

  Lemma holds_zero : holds bits (0, 0) 0.
  Proof. now apply congruent_eq. Qed.

  Lemma holds_deal t v : holds bits (deal t v) v.
  Proof. apply holds_shares. by_ring. Qed.

  Lemma holds_congruent x u v : holds bits x u -> u == v [mod 2 ^ bits] -> holds bits x v.
  Proof. unfold holds. now intros ->. Qed.

  Lemma holds_plus x y u v : holds bits x u -> holds bits y v -> holds bits (plus x y) (u + v).
  Proof. unfold holds at 1 2. intros Hx Hy. apply holds_shares. rewrite <- Hx, <- Hy. by_ring. Qed.

  Lemma holds_minus x y u v : holds bits x u -> holds bits y v -> holds bits (minus x y) (u - v).
  Proof. unfold holds at 1 2. intros Hx Hy. apply holds_shares. rewrite <- Hx, <- Hy. by_ring. Qed.

  Lemma holds_scale k x v : holds bits x v -> holds bits (scale k x) (k * v).
  Proof. unfold holds at 1. intros Hx. apply holds_shares. rewrite <- Hx. by_ring. Qed.
End Operations.

(* Numbers of one bit. *)
Definition shared_bit := (bool * bool)%type.
Definition reveal (x : shared_bit) := xorb (fst x) (snd x).
Definition xor (x y : shared_bit) := (xorb (fst x) (fst y), xorb (snd x) (snd y)).
Definition deal_bit (t : tape) (product : bool) : shared_bit := (Z.odd (t []), xorb product (Z.odd (t []))).

(* Party.Multiply: the crossed products need Dot, and the others are local. *)
Definition multiply t (x y : shared_bit) :=
  xor (deal_bit t (xorb (fst x && snd y) (fst y && snd x))) (fst x && fst y, snd x && snd y)%bool.

Lemma reveal_xor x y : reveal (xor x y) = xorb (reveal x) (reveal y).
Proof. now destruct x as [[] []], y as [[] []]. Qed.

Lemma reveal_deal t v : reveal (deal_bit t v) = v.
Proof. unfold deal_bit. now destruct (Z.odd (t [])), v. Qed.

Lemma reveal_multiply t x y : reveal (multiply t x y) = (reveal x && reveal y)%bool.
Proof. unfold multiply. rewrite reveal_xor, reveal_deal. now destruct x as [[] []], y as [[] []]. Qed.
