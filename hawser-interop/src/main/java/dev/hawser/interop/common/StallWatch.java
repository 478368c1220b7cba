package dev.hawser.interop.common;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.rdma.QueuePair;
import dev.hawser.internal.text.Units;
import java.util.function.Consumer;

/** The deadline of sends that the device would retry for ever. */
public final class StallWatch {
    private final Timer timer;
    private final long timeoutNs;
    private boolean running;

    /** {@code onStall} is told why, once no send has completed for the peer-timeout. */
    public StallWatch(Owner owner, Options options, Consumer<String> onStall) {
        this.timeoutNs = options.get(Option.PEER_TIMEOUT).toNanos();
        this.timer = owner.timer(() -> onStall.accept("it has taken nothing for " + Units.time(timeoutNs)
                + " (the peer-timeout); it is frozen, or not reading"));
    }

    /** Posts what is staged on a queue pair. The time runs while a send is outstanding there. */
    public void post(QueuePair queuePair) {
        queuePair.postOrFail();
        if (!running && queuePair.isOpen() && queuePair.outstanding() > 0) {
            running = true;
            timer.after(timeoutNs);
        }
    }

    /** A send has completed. A {@link #post} must follow in this turn. */
    public void progress() {
        running = false;
        timer.cancel();
    }
}
