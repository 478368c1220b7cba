package dev.hawser.tests.sim;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.RejectedExecutionException;
import java.util.random.RandomGenerator;

/** One process of a {@link ServiceRun}'s servers. It serves in a handler, on workers, or by polling. */
final class ServiceServer {
    private static final Duration DRAIN = Duration.ofSeconds(30);

    /** The units of a request's timing, and the time that passes within a turn. */
    private static final long SLACK_NS = 1_000_000;

    final Member member;
    private final List<ServiceCall> calls;
    private final RandomGenerator random;
    private final List<Connection> connections = new ArrayList<>();
    private final int style;
    private final MessageHandler handler;
    private Listener listener;
    private int working;

    ServiceServer(Member member, List<ServiceCall> calls) {
        this.member = member;
        this.calls = calls;
        this.random = member.model.world.random();
        this.style = random.nextInt(3);
        int limit = random.nextInt(1, 9);
        boolean rejects = random.nextInt(4) == 0;
        this.handler = style == 0
                ? this::serve
                : MessageHandler.on(
                        task -> {
                            if (rejects && random.nextInt(4) == 0) {
                                throw new RejectedExecutionException();
                            }
                            check(++working <= limit, "runs more workers than its limit");
                            member.process().runAfter(random.nextLong(1L << random.nextInt(10, 24)), () -> {
                                working--;
                                task.run();
                            });
                        },
                        limit,
                        this::serve);
        listen();
    }

    void drainAConnection() {
        if (!connections.isEmpty()) {
            var _ = connections.get(random.nextInt(connections.size())).drain(DRAIN);
        }
    }

    void drainAndListenAgain() {
        if (listener != null) {
            var _ = listener.drain(DRAIN).thenRun(() -> member.process().runAfter(0, this::listen));
            listener = null;
        }
    }

    private void listen() {
        try {
            if (member.isAlive()) {
                listener = member.node().listen(":" + Member.PORT);
                listener.onAccept(this::accept);
            }
        } catch (HawserException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void accept(Connection connection) {
        connections.add(connection);
        var _ = connection.closed().whenComplete((_, _) -> connections.remove(connection));
        if (style == 2) {
            poll(connection);
        } else {
            connection.onMessage(handler);
        }
    }

    private void poll(Connection connection) {
        member.process().runAfter(random.nextLong(1L << random.nextInt(20, 27)), () -> {
            try {
                for (Message request; (request = connection.tryReceive()) != null; ) {
                    answerLater(begin(request), request);
                }
                if (connections.contains(connection)) {
                    poll(connection);
                }
            } catch (HawserException _) {
                // Its node may be closing, and an abort would then cut off the answers that are on their way.
                var _ = connection.closeAsync();
            }
        });
    }

    private void serve(Message request) throws HawserException {
        ServiceCall call = begin(request);
        if (call.answer == ServiceCall.Answer.THROW) {
            throw member.model.world.inject(new IllegalStateException("as asked"));
        } else if (call.serviceNs > 0 || !tryAnswer(call, request)) {
            answerLater(call, request.keep());
        }
    }

    private ServiceCall begin(Message request) {
        ServiceCall call = calls.get(request.getInt(0));
        call.runs++;
        long leftNs = request.timeLeft().toNanos();
        check(
                request.abandoned().isDone() || leftNs + SLACK_NS >= call.deadlineNs - member.model.world.nowNs(),
                "is told that " + call + " has less time than it has");
        return call;
    }

    private void answerLater(ServiceCall call, Message request) {
        member.process().runAfter(call.serviceNs + 100_000, () -> {
            try {
                if (!tryAnswer(call, request)) {
                    answerLater(call, request);
                    return;
                }
            } catch (HawserException _) {
                // The connection has ended.
            }
            request.close();
        });
    }

    private static boolean tryAnswer(ServiceCall call, Message request) throws HawserException {
        if (call.answer == ServiceCall.Answer.FAIL) {
            request.fail(call.id, "as asked");
        }
        return call.answer != ServiceCall.Answer.REPLY
                || request.tryReply(MemorySegment.ofArray(request.toByteArray()));
    }

    private void check(boolean holds, String rule) {
        if (!holds) {
            member.model.world.violation(member, rule);
        }
    }
}
