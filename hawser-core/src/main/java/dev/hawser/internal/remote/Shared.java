package dev.hawser.internal.remote;

import dev.hawser.Options;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.stream.StreamContext;

/** What the parts of one connection's remote memory have in common. {@code context} is the application's streams'. */
record Shared(Owner owner, ConnectionServices connection, ServiceStream service, StreamContext context) {
    Loop loop() {
        return owner.loop();
    }

    Options options() {
        return context.options();
    }

    Counters counters() {
        return context.counters();
    }

    String peer() {
        return context.peer();
    }
}
