package dev.hawser.internal.remote;

import dev.hawser.Options;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Counters;

/** What the parts of one connection's remote memory have in common. {@code peer} is its address, for messages. */
record Shared(Owner owner, Conduit conduit, ServiceStream service, Options options, Counters counters, String peer) {
    Loop loop() {
        return owner.loop();
    }
}
