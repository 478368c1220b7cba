package dev.hawser.bench.agent;

import dev.hawser.bench.engine.Engine;
import dev.hawser.bench.engine.ForeignCall;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** Both ends of a connection on this thread, over a device that does nothing. It needs no server. */
final class EngineLibrary implements Library {
    private static final int BETWEEN_CLOCKS = 1000;

    private final Engine engine = Engine.connected();

    @Override
    public int serve(InetAddress local) {
        throw new UnsupportedOperationException("the engine is its own server");
    }

    @Override
    public void dial(InetAddress from, InetSocketAddress server) {}

    @Override
    public Outcome run(String test, int size, long nanos) throws Exception {
        if (test.equals("foreign-call")) {
            Outcome batches = Outcome.repeating(nanos, () -> {
                for (int i = 0; i < BETWEEN_CLOCKS; i++) {
                    ForeignCall.make();
                }
            });
            return new Outcome(batches.operations() * BETWEEN_CLOCKS, batches.nanos());
        }
        boolean alone = test.equals("alone");
        long heap = Agent.allocatedByThisThread();
        long polls = engine.systemCalls();
        long verbs = engine.deviceCalls();
        long before = engine.received();
        long elapsedNs = Outcome.repeating(nanos, () -> {
                    for (int i = 0; alone && i < BETWEEN_CLOCKS; i++) {
                        engine.sendAlone();
                    }
                    if (!alone) {
                        engine.sendStream();
                    }
                })
                .nanos();
        double messages = (double) (engine.received() - before);
        double allocated = (Agent.allocatedByThisThread() - heap) / messages;
        return new Outcome(engine.received() - before, elapsedNs)
                .with("heap_bytes", allocated)
                .with("system_calls", (engine.systemCalls() - polls) / messages)
                .with("device_calls", (engine.deviceCalls() - verbs) / messages);
    }
}
