package dev.hawser.bench.agent;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.function.Supplier;

/** 64 virtual threads that each make one blocking call after another. */
final class Callers {
    private static final int THREADS = 64;

    private Callers() {}

    static Outcome run(long nanos, Supplier<Outcome.Operation> newCaller) throws Exception {
        long startNs = System.nanoTime();
        List<FutureTask<Outcome>> callers = new ArrayList<>();
        while (callers.size() < THREADS) {
            Outcome.Operation call = newCaller.get();
            callers.add(new FutureTask<>(() -> Outcome.repeating(nanos, call)));
            Thread.startVirtualThread(callers.getLast());
        }
        long calls = 0;
        for (FutureTask<Outcome> caller : callers) {
            calls += Outcome.await(caller, nanos).operations();
        }
        return new Outcome(calls, System.nanoTime() - startNs);
    }
}
