package com.shop;

import java.util.function.IntUnaryOperator;

/** Spends known shares of its time in small methods, until its input is closed. */
public class Cart {
    static volatile boolean done;
    static int state = 1;

    /** The only method that the compilers are told not to inline. */
    static int burn(int n) {
        int x = state;
        for (int i = 0; i < n; i++) x ^= (x << 7) + (x >>> 3) + i;
        return state = x;
    }

    static int price(int n) {
        burn(3 * n); // price 30
        return burn(2 * n); // price 20
    }

    static int price(long n, String[] coupons) {
        return burn((int) n); // price 10
    }

    static int größe𝛑(int n) {
        return burn(n);
    }

    static final IntUnaryOperator TAX = n -> größe𝛑(4 * n);

    static void serve(int n) {
        price(n);
        price(n, null);
        TAX.applyAsInt(n);
    }

    public static void main(String[] arguments) {
        new Thread(() -> {
            try {
                System.in.read();
            } catch (java.io.IOException ignored) {
            }
            done = true;
        }).start();
        for (int i = 0; i < 50000; i++) serve(1);
        System.out.println("ready");
        // Rounds of unequal length cannot keep step with the timer.
        while (!done) serve(1000 + (state & 2047));
    }
}
