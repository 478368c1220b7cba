package dev.hawser.tests.sim;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Region;
import dev.hawser.Stream;
import dev.hawser.Transport;
import dev.hawser.testkit.sim.os.SimProcess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The application at one end of a connection. It follows its script, and reports all that it sees to the model. */
final class End {
    /** How long after the connection has ended its other futures may take. */
    private static final Duration AT_ONCE = Duration.ZERO;

    final Link link;
    final boolean dialer;
    final Script script;
    final Connection connection;

    /** Its remote memory, or null if it has none. */
    final Lending lending;

    private final Member member;
    private final Model model;
    private final List<Sender> senders = new ArrayList<>();
    private final List<Reader> readers = new ArrayList<>();
    private final List<CompletableFuture<?>> pending = new ArrayList<>();
    private Script.Ending ending;
    private int flushesOpen = -1;
    private boolean closing;
    private boolean leftEarly;
    private boolean aborted;
    private boolean ended;
    private long endedAtNs;
    private HawserException error;

    End(Member member, Connection connection, boolean dialer, Script script) {
        this.member = member;
        this.connection = connection;
        this.dialer = dialer;
        this.script = script;
        this.ending = script.ending();
        this.model = member.model;
        this.link = model.link(dialer ? connection.localAddress() : connection.remoteAddress());
        this.lending = link.lends ? new Lending(this, member.node()) : null;
        for (int id = 0; id < link.streams; id++) {
            Stream stream = connection.stream(id);
            senders.add(new Sender(this, stream, link.flow(id, dialer)));
            readers.add(new Reader(this, stream, link.flow(id, !dialer)));
        }
    }

    void start() {
        link.join(this);
        model.world.log(this, "is established over", connection.transport());
        model.onOutcome(this, connection.closed(), (_, cause) -> ended(cause));
        if (lending != null) {
            lending.start();
        }
        readers.forEach(Reader::start);
        senders.forEach(Sender::start);
    }

    SimProcess process() {
        return member.process();
    }

    /** Returns a new region, or null if the node has none to give. */
    Region allocate(int bytes) {
        try {
            return member.node().allocate(Math.max(1, bytes));
        } catch (HawserException _) {
            return null;
        }
    }

    /** Returns the other end, or null if its application has not been given it. */
    End peer() {
        return link.end(!dialer);
    }

    List<Flow> outbound() {
        return senders.stream().map(sender -> sender.flow).toList();
    }

    List<Flow> inbound() {
        return readers.stream().map(reader -> reader.flow).toList();
    }

    int sent() {
        return outbound().stream().mapToInt(Flow::sentCount).sum();
    }

    int received() {
        return inbound().stream().mapToInt(Flow::receivedCount).sum();
    }

    /** Returns how many RDMA paths it reports. */
    int rails() {
        Transport transport = connection.transport();
        return transport.rdma() ? transport.detail().split(" and ").length : 0;
    }

    /** Returns whether neither end ever makes a message wait. */
    boolean isEager() {
        return script.reading() == Script.Reading.HANDLER
                && peer() != null
                && peer().script.reading() == Script.Reading.HANDLER;
    }

    /** Returns whether it gave up the connection before it had read everything. */
    boolean leftEarly() {
        return leftEarly;
    }

    boolean aborted() {
        return aborted;
    }

    boolean hasEnded() {
        return ended;
    }

    long endedAtNs() {
        return endedAtNs;
    }

    /** Returns what the connection ended with, or null. */
    HawserException error() {
        return error;
    }

    boolean isOver() {
        return process().isDead()
                || (ended && readers.stream().allMatch(Reader::isFinished) && (lending == null || lending.isOver()));
    }

    /** Runs a step on one of the application's own threads. */
    void later(long delayNs, Runnable step) {
        process().runAfter(delayNs, () -> model.guard(this, step));
    }

    /** Has an end that was holding back read everything, and end in good order. */
    void resume() {
        readers.forEach(reader -> reader.read(Script.Reading.HANDLER));
        if (ending == Script.Ending.HOLD && !link.rests) {
            ending = Script.Ending.ORDERLY;
            senderFinished();
        }
    }

    void close() {
        model.world.log(this, "closes");
        leave();
        model.deadline(process(), "close", member.options.get(Option.CLOSE_TIMEOUT), connection.closeAsync());
    }

    void abort() {
        model.world.log(this, "aborts");
        leftEarly = true;
        aborted = true;
        closing = true;
        senders.forEach(Sender::stop);
        connection.abort();
        model.deadline(process(), "abort", AT_ONCE, connection.closed());
    }

    /** Notes that the engine is about to abort it, for a handler that threw. */
    void handlerThrew() {
        leftEarly = true;
        aborted = true;
        closing = true;
        senders.forEach(Sender::stop);
        model.deadline(process(), "the abort", AT_ONCE, connection.closed());
    }

    /** Notes that its node or its named link is closing it. Its senders do not know, and carry on until they are refused. */
    void closedByNode() {
        leftEarly = true;
        outbound().forEach(Flow::endOutput);
    }

    private void leave() {
        leftEarly |= !readers.stream().allMatch(Reader::isFinished) || isLendingBusy();
        closing = true;
        senders.forEach(Sender::stop);
        outbound().forEach(Flow::endOutput);
    }

    void refused(String operation, HawserException cause) {
        model.world.log(this, "is refused:", cause);
        if (link.isUndisturbed()) {
            model.world.violation(this, operation + " failed for no reason: " + cause);
        }
    }

    void mustEndWithConnection(CompletableFuture<?> future) {
        if (ended) {
            model.deadline(process(), "an operation on an ended connection", AT_ONCE, future);
        } else {
            pending.add(future);
        }
    }

    void senderFinished() {
        if (closing || flushesOpen >= 0 || !senders.stream().allMatch(Sender::isFinished)) {
            return;
        }
        switch (ending) {
            case CLOSE -> close();
            case ABORT -> abort();
            case HOLD -> {}
            case ORDERLY -> {
                flushesOpen = senders.size();
                for (Sender sender : senders) {
                    sender.shutDown();
                    sender.flush(() -> {
                        flushesOpen--;
                        closeIfDone();
                    });
                }
            }
        }
    }

    void readerFinished() {
        closeIfDone();
    }

    private void closeIfDone() {
        if (!closing
                && (ended || (flushesOpen == 0 && !isLendingBusy()))
                && readers.stream().allMatch(Reader::isFinished)) {
            close();
        }
    }

    private boolean isLendingBusy() {
        return lending != null
                && peer() != null
                && !(lending.isFinished() && peer().lending.isFinished());
    }

    private void ended(HawserException cause) {
        model.world.log(this, cause == null ? "has ended" : "has ended with", cause);
        ended = true;
        endedAtNs = model.world.nowNs();
        error = cause;
        if (cause == null) {
            senders.forEach(sender -> sender.flow.confirmed(sender.flow.sentCount()));
        }
        for (int id = 0; id < senders.size(); id++) {
            senders.get(id).checkConfirmed(readers.get(id).replies());
        }
        pending.forEach(this::mustEndWithConnection);
        if (lending != null) {
            lending.ended();
        }
        closeIfDone();
    }

    @Override
    public String toString() {
        return process() + "/" + link;
    }
}
