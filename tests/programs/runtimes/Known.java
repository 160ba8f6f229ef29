/** Calls whose callers are known: level_N is only ever called by level_N-1. Argument: rounds. */
public class Known {
    interface Step {
        int level_3(int number);
    }

    static int level_4(int number) {
        int hash = number;
        for (int i = 0; i < 20 + (number & 3); i++)
            hash = hash * 31 + i;
        return hash;
    }

    static class Adds implements Step {
        public int level_3(int number) { return level_4(number) + 1; }
    }

    static class Flips implements Step {
        public int level_3(int number) { return ~level_4(number); }
    }

    static class Doubles implements Step {
        public int level_3(int number) { return 2 * level_4(number); }
    }

    static final Step[] STEPS = {new Adds(), new Flips(), new Doubles()};

    static int level_2(int number) {
        int[] results = new int[300];
        for (int i = 0; i < results.length; i++)
            results[i] = STEPS[i % STEPS.length].level_3(number + i);
        return results.clone()[number % results.length];
    }

    static int level_1(int number) {
        return level_2(number) + (int) System.nanoTime();
    }

    static int level_0(int rounds) {
        int total = 0;
        for (int i = 0; i < rounds; i++)
            total += level_1(i);
        return total;
    }

    public static void main(String[] arguments) {
        level_0(Integer.parseInt(arguments[0]));
    }
}
