(* Test vectors for mpc/paillier and mpc/gm. Coq's numbers are slow, so n only just needs two words. *)
From Sotto Require Import Draw.
From Sotto Require Paillier GoldwasserMicali Packing.

Definition keys := [(4294967311, 8589934583); (1019, 257)].

Module PaillierVectors.
  Import Paillier.

  Record case := { P : Z; Q : Z; H : Z; Plains : list Z; Exponents : list Z; Ciphers : list Z;
                   Weights : list Z; Dot : Z; Sum : Z; Decrypted : list Z }.

  Definition case_of (key : Z * Z) :=
    let (p, q) := key in
    let n := p * q in
    let h := draw_h n 5 in
    let plains := [0; n - 1; draw 70 1] in
    let exponents := [0; draw 40 2; draw 70 3] in
    let weights := [draw 9 4; 1; draw 20 5] in
    let ciphers := each 3 (fun i => encrypt n h (item plains 0 i) (item exponents 0 i)) in
    let weighted := dot n (range 3) (item ciphers 0) (item weights 0) in
    let added := add n (item ciphers 0 1) (item ciphers 0 2) in
    {| P := p; Q := q; H := h; Plains := plains; Exponents := exponents; Ciphers := ciphers;
       Weights := weights; Dot := weighted; Sum := added; Decrypted := map (decrypt p q) (ciphers ++ [weighted; added]) |}.

  Redirect "paillier" Eval vm_compute in map case_of keys.
End PaillierVectors.

Module GoldwasserMicaliVectors.
  Import GoldwasserMicali.

  Record case := { P : Z; Q : Z; Y : Z; Ciphers : list Z; Weights : list Z; Dot : Z; Sum : Z; Decrypted : list bool }.

  Definition case_of (key : Z * Z) :=
    let (p, q) := key in
    let n := p * q in
    let y := match find (fun y => decrypt p y && decrypt q y)%bool (range 100) with Some y => y | None => 0 end in
    let ciphers := each 8 (fun i => encrypt n y (Z.odd (i / 3 + i)) (draw 66 i)) in
    let weights := each 8 (draw 4) in
    let weighted := dot n (range 8) (item ciphers 0) (item weights 0) in
    let added := add n (item ciphers 0 0) (item ciphers 0 1) in
    {| P := p; Q := q; Y := y; Ciphers := ciphers; Weights := weights; Dot := weighted; Sum := added;
       Decrypted := map (decrypt p) (ciphers ++ [weighted; added]) |}.

  Redirect "gm" Eval vm_compute in map case_of keys.
End GoldwasserMicaliVectors.

Module PackingVectors.
  Import Packing.

  Record case := { Bits : Z; Width : Z; Terms : Z; MaskBits : Z; SlotBits : Z; Row : list Z; Plain : Z }.

  Definition case_of (sizes : Z * Z * Z) :=
    let '(bits, width, terms) := sizes in
    let size := mask_bits bits width terms 64 in
    {| Bits := bits; Width := width; Terms := terms; MaskBits := size; SlotBits := slot_bits size;
       Row := each 2 (draw bits); Plain := pack (2 ^ slot_bits size) (range 2) (draw bits) |}.

  (* Some masks just fill their words, and some just spill. *)
  Redirect "packing" Eval vm_compute in map case_of [(8, 1, 1); (60, 1, 4); (60, 1, 5); (65, 60, 3); (128, 96, 1000)].
End PackingVectors.
