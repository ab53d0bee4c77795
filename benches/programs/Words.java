// The same program as Words.tart.
public final class Words {
  public static void main(String[] args) {
    String[] window = new String[50_000];
    long total = 0;
    for (int step = 0; step < 10_000_000; step++) {
      String word = "item-" + step;
      String line = word + ":" + word;
      window[step % window.length] = line;
      total += line.length() + line.charAt(line.length() - 1);
    }
    System.out.println(total + " " + window[7]);
  }
}
