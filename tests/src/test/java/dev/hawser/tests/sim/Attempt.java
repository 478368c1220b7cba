package dev.hawser.tests.sim;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** One connect, which must end by its deadline, and may fail only for a reason. */
final class Attempt {
    final CompletableFuture<Connection> future;
    private final Member member;
    private End end;
    private HawserException error;

    Attempt(Member member, String address, Options overrides, Script script) {
        this.member = member;
        Model model = member.model;
        long begunNs = model.world.nowNs();
        model.world.log(member, "connects to", address);
        model.dialBegan(begunNs);
        future = member.node().connectAsync(address, overrides);
        Duration limit = member.options.overriddenBy(overrides).get(Option.HANDSHAKE_TIMEOUT);
        model.deadline(member.process(), "connect", limit, future);
        model.onOutcome(member, future, (connection, cause) -> {
            error = cause;
            if (cause == null) {
                end = member.adopt(connection, true, script);
            } else if (model.brokenSince(begunNs) || model.explainsFailedDial()) {
                model.world.log(member, "could not connect:", cause);
            } else {
                model.world.violation(member, "connect failed for no reason: " + cause);
            }
            model.dialEnded(begunNs);
        });
    }

    boolean isOver() {
        return future.isDone() || member.process().isDead();
    }

    /** Returns the established end, or null. */
    End end() {
        return end;
    }

    /** Returns why it failed, or null. */
    HawserException error() {
        return error;
    }
}
