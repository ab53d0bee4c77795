// The same program as Churn.tart.
import java.util.HashMap;

public final class Churn {
  record Account(long balance, long[] history) {}

  public static void main(String[] args) {
    var accounts = new HashMap<Long, Account>();
    long seed = 1;
    for (int step = 0; step < 8_000_000; step++) {
      seed = seed * 48271 % 0x7fffffff;
      long key = seed % 1_000_000;
      if (step % 10 == 0) accounts.remove(key);
      else accounts.put(key, new Account(step, new long[3]));
    }
    long total = 0;
    for (Account account : accounts.values()) total += account.balance + account.history.length;
    System.out.println(accounts.size() + " " + total);
  }
}
