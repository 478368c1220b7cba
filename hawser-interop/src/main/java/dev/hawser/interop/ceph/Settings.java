package dev.hawser.interop.ceph;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.handshake.NodeServices;
import java.time.Duration;

/** What a messenger's streams have in common. */
record Settings(NodeServices node, Options options, int bufferBytes) {
    long nanos(Option<Duration> option) {
        return options.get(option).toNanos();
    }
}
