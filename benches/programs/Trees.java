// The same program as Trees.tart.
public final class Trees {
  record Node(Node left, Node right) {
    long count() { return left == null ? 1 : 1 + left.count() + right.count(); }
  }

  static Node build(int depth) {
    return depth == 0 ? new Node(null, null) : new Node(build(depth - 1), build(depth - 1));
  }

  public static void main(String[] args) {
    Node kept = build(18);
    long total = 0;
    for (int depth = 4; depth <= 18; depth += 2) {
      for (int round = 0; round < 1 << (21 - depth); round++) total += build(depth).count();
    }
    System.out.println(total + " " + kept.count());
  }
}
