public class Spin {
    static double relax(double value) {
        for (int i = 0; i < 1000000; i++)
            value = value * 0.999 + i % 7;
        return value;
    }

    public static void main(String[] arguments) {
        double value = 0;
        for (long end = System.nanoTime() + 3000000000L; System.nanoTime() < end;)
            value = relax(value);
        System.out.println(value > 0);
    }
}
