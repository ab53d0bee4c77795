(* Roots in slots and registers. In `guarded`, OCaml's own unwind rules are wrong. *)
type tree = Leaf | Node of tree * int * tree

let rec build depth =
  if depth = 0 then Leaf
  else
    let left = build (depth - 1) in
    let right = build (depth - 1) in
    Node (left, depth, right)

let rec sum = function Leaf -> 0 | Node (left, value, right) -> sum left + value + sum right
let kept = ref (build 2)
let[@inline never] guarded g x = try g (x, x) with Exit -> 0
let () = print_int (guarded (fun (a, b) -> sum a + sum b) !kept)
