package dev.hawser.bench.agent;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.Exposure;
import dev.hawser.Lease;
import dev.hawser.Node;
import dev.hawser.Region;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;

/** Large messages by rendezvous, two at a time: each is exposed, named in a call, read by the server, and taken back. */
final class HawserLoans {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);
    private static final int AT_ONCE = 2;

    private HawserLoans() {}

    static Outcome run(Node node, Connection connection, int size, long nanos) throws Exception {
        try (Region region = node.allocate(size);
                Lease lease = node.grant(Duration.ofHours(1))) {
            region.segment().copyFrom(Checker.PATTERN.asSlice(0, size));
            List<FutureTask<Outcome>> senders = new ArrayList<>();
            long startNs = System.nanoTime();
            while (senders.size() < AT_ONCE) {
                senders.add(new FutureTask<>(() -> Outcome.repeating(nanos, () -> {
                    try (Exposure message = lease.expose(connection, region, Access.READ)) {
                        connection.call(message.key().toBytes(), TIMEOUT).close();
                    }
                })));
                Thread.ofPlatform().start(senders.getLast());
            }
            long messages = 0;
            for (FutureTask<Outcome> sender : senders) {
                messages += Outcome.await(sender, nanos).operations();
            }
            return new Outcome(messages, System.nanoTime() - startNs);
        }
    }
}
