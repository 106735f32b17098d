// A service with what someone on call looks for: overloads, garbage, two contended locks and an
// idle pool. It runs until its input ends, or for a minute of its main thread's CPU time.
package com.shop;

import java.lang.management.ManagementFactory;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.ReentrantLock;

public class Depot {
    static final Object ledger = new Object();
    static final ReentrantLock shelf = new ReentrantLock();
    static final Object[] stock = new Object[100000];
    static volatile long total;

    static long price(int seed) {
        for (int i = 0; i < 200000; i++) seed = seed * 31 + i; // the hot line
        return seed;
    }

    static long price(long seed) {
        for (int i = 0; i < 200000; i++) seed = seed * 37 + i;
        return seed;
    }

    static void restock() {
        for (int i = 0; i < 4000; i++) stock[(int) (total++ & 0xffffff) % stock.length] = new long[16];
    }

    static void book() {
        synchronized (ledger) {
            total++;
        }
    }

    static void fetch() {
        shelf.lock();
        shelf.unlock();
    }

    static void awaitEnd() {
        try {
            System.in.read();
        } catch (java.io.IOException e) {
            e.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }

    public static void main(String[] arguments) {
        ExecutorService pool = Executors.newFixedThreadPool(1);
        pool.execute(() -> total++);
        new Thread(Depot::awaitEnd, "input").start();
        shelf.lock();
        synchronized (ledger) {
            new Thread(Depot::book, "booker").start();
            new Thread(Depot::fetch, "fetcher").start();
            System.out.println("ready");
            while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < 60e9) {
                long sum = price((int) total) + price(total);
                total += sum & 1;
                restock();
            }
        }
        Runtime.getRuntime().halt(0);
    }
}
