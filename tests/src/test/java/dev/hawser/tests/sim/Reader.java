package dev.hawser.tests.sim;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.Region;
import dev.hawser.Stream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.random.RandomGenerator;

/** Takes one stream's messages in the way that the script says, and answers its calls. */
final class Reader {
    private static final long FIRST_POLL_NS = 20_000;
    private static final long LAST_POLL_NS = 300_000_000;
    private static final long KEEP_NS = 500_000;

    final Flow flow;
    private final End end;
    private final Stream stream;
    private final Model model;
    private long pollNs = FIRST_POLL_NS;
    private int replies;
    private boolean started;
    private boolean taking;
    private boolean announced;
    private boolean ended;
    private HawserException error;

    Reader(End end, Stream stream, Flow flow) {
        this.end = end;
        this.stream = stream;
        this.flow = flow;
        this.model = end.link.model;
    }

    void start() {
        model.onOutcome(end, stream.inputEnded(), (_, cause) -> {
            announced = true;
            error = cause;
            noteEnd();
        });
        read(end.script.reading());
    }

    void read(Script.Reading how) {
        if (started || how == Script.Reading.PAUSED) {
            return;
        }
        started = true;
        if (how == Script.Reading.POLLING) {
            end.later(pollNs, this::poll);
        } else if (how == Script.Reading.REGIONS) {
            end.later(pollNs, this::receiveIntoRegion);
        } else {
            stream.onMessage(new Handler(how == Script.Reading.KEEPING));
        }
    }

    /** Has every other message that it is asked about put together in its own memory. */
    private final class Handler implements MessageHandler {
        private final boolean keeps;
        private MemorySegment own = MemorySegment.NULL;
        private int asked;
        private boolean lent;

        Handler(boolean keeps) {
            this.keeps = keeps;
        }

        @Override
        public MemorySegment bufferFor(int size) {
            if (asked++ % 2 == 0) {
                return null;
            }
            own = own.byteSize() < size ? Arena.ofAuto().allocate(size) : own;
            lent = true;
            return own;
        }

        @Override
        public void onMessage(Message message) {
            if (lent && own.asSlice(0, message.size()).mismatch(message.segment()) >= 0) {
                model.world.violation(flow, "the handler's own memory does not hold the message");
            }
            lent = false;
            Runnable step = () -> handle(message, keeps);
            // Handlers that throw on a request are in ServiceRun.
            if (message.expectsReply()) {
                model.guard(end, step);
            } else {
                model.callback(end, step, end::handlerThrew);
            }
        }
    }

    int replies() {
        return replies;
    }

    boolean isFinished() {
        return ended;
    }

    private void handle(Message view, boolean keep) {
        Flow.Sent sent = flow.received(view, end.isEager());
        if (sent == null) {
            return;
        }
        if (keep) {
            Message kept = view.keep();
            end.later(model.world.random().nextLong(KEEP_NS), () -> finishWith(kept, sent));
        } else {
            // Two handlers that each wait for room would wait for each other, so only the acceptor's does.
            answer(view, sent, !end.dialer);
        }
    }

    private void poll() {
        pollNs = Math.min(2 * pollNs, LAST_POLL_NS);
        while (!ended && takeOne()) {
            pollNs = FIRST_POLL_NS;
        }
        if (!ended) {
            end.later(pollNs, this::poll);
        }
    }

    private void receiveIntoRegion() {
        RandomGenerator random = model.world.random();
        Region region = ended ? null : end.allocate(random.nextInt(8) == 0 ? 1000 : end.link.largestMessage());
        if (region == null) {
            poll();
            return;
        }
        taking = true;
        pollNs = Math.min(2 * pollNs, LAST_POLL_NS);
        CompletableFuture<Message> next = stream.receiveAsync(region, Duration.ofNanos(random.nextLong(4 * pollNs)));
        if (random.nextInt(4) == 0) {
            end.later(random.nextLong(pollNs), () -> next.cancel(false));
        }
        model.onOutcome(end, next, (message, _) -> {
            Flow.Sent sent = message == null ? null : flow.received(message, false);
            if (sent != null) {
                pollNs = FIRST_POLL_NS;
                finishWith(message, sent);
            }
            // The simulated device notices if it still has a receive here.
            region.segment().fill((byte) 0);
            var _ = region.closeAsync();
            taking = false;
            noteEnd();
            end.later(random.nextLong(FIRST_POLL_NS), this::receiveIntoRegion);
        });
    }

    /** The end of the input is announced inside the call that takes the last message, so it waits for that one. */
    private boolean takeOne() {
        taking = true;
        try {
            Message message = stream.tryReceive();
            Flow.Sent sent = message == null ? null : flow.received(message, false);
            if (sent != null) {
                finishWith(message, sent);
            }
            return sent != null;
        } catch (HawserException e) {
            end.refused("receive", e);
            return false;
        } finally {
            taking = false;
            noteEnd();
        }
    }

    private void noteEnd() {
        if (announced && !taking && !ended) {
            ended = true;
            flow.endInput(error);
            end.readerFinished();
        }
    }

    private void finishWith(Message owned, Flow.Sent sent) {
        try (owned) {
            if (owned.segment().mismatch(sent.payload()) >= 0) {
                model.world.violation(flow, "a message changed while the application held it");
            }
            answer(owned, sent, false);
        }
    }

    /** A reply that is refused is left out, and the call fails. */
    private void answer(Message request, Flow.Sent sent, boolean insist) {
        try {
            if (sent.request() && insist) {
                request.reply(sent.reply());
                replies++;
            } else if (sent.request() && request.tryReply(sent.reply())) {
                replies++;
            } else {
                flow.leaveUnanswered(sent);
            }
        } catch (HawserException.Closed _) {
            flow.leaveUnanswered(sent);
            model.world.log(end, "has ended its output, and cannot reply");
        } catch (HawserException e) {
            end.refused("reply", e);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }
}
